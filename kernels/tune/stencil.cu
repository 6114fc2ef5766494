// One step of a five-point stencil on the inside of a grid.
__constant__ float weights[2];

__global__ void stencil(const float* in, float* out, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const int at = y * width + x;
  const float beside = in[at - 1] + in[at + 1];
  const float above_and_below = in[at - width] + in[at + width];
  out[at] = weights[0] * in[at] + weights[1] * (beside + above_and_below);
}
