// y = A x, for a matrix in compressed sparse rows. Eight lanes share a row.
__global__ void spmv(const int* __restrict__ row_starts, const int* __restrict__ columns,
                     const float* __restrict__ values, const float* __restrict__ x, float* y,
                     int rows) {
  constexpr int lanes = 8;
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / lanes;
  if (row >= rows) return;
  float sum = 0;
  for (int i = row_starts[row] + threadIdx.x % lanes; i < row_starts[row + 1]; i += lanes) {
    sum += values[i] * x[columns[i]];
  }
  const unsigned own_lanes = 0xffU << (threadIdx.x % 32 / lanes * lanes);
  for (int apart = lanes / 2; apart > 0; apart /= 2)
    sum += __shfl_down_sync(own_lanes, sum, apart, lanes);
  if (threadIdx.x % lanes == 0) y[row] = sum;
}
