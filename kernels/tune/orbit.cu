// Iterates the logistic map. It hardly touches memory, so no mode can help it.
__global__ void orbit(float* points, int steps) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  float x = points[thread];
  for (int step = 0; step < steps; ++step) x = 3.7F * x * (1 - x);
  points[thread] = x;
}
