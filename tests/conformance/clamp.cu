// The source of a PyTorch extension. It has a C interface, as torch/extension.h takes a minute.

__global__ void clamp_kernel(int* values, int count, int limit) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = max(-limit, min(values[i], limit));
}

extern "C" int clamp(int* values, int count, int limit) {
  if (count == 0) return 0;
  clamp_kernel<<<(count + 255) / 256, 256>>>(values, count, limit);
  return cudaDeviceSynchronize();
}
