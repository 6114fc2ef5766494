// Transposes a square matrix through tiles in shared memory. Its side is a multiple of 32.
__global__ void transpose(const float* in, float* out, int side) {
  __shared__ float tile[32][33];
  const int left = blockIdx.x * 32;
  const int top = blockIdx.y * 32;
#pragma unroll
  for (int i = 0; i < 32; i += 8) {
    tile[threadIdx.y + i][threadIdx.x] = in[(top + threadIdx.y + i) * side + left + threadIdx.x];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 32; i += 8) {
    out[(left + threadIdx.y + i) * side + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y + i];
  }
}
