#include <cstdio>
#include <square.cuh>

namespace {

__device__ int total;

__global__ void add_squares() { atomicAdd(&total, square(threadIdx.x)); }

}  // namespace

int main() {
  add_squares<<<1, 10>>>();
  int result = 0;
  if (cudaMemcpyFromSymbol(&result, total, sizeof result) != cudaSuccess) return 1;
  std::printf("%d\n", result);
}
