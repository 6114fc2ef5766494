// Sorts each run of 512 keys, one block of 128 threads to a run.
#pragma nv_diag_suppress 1444  // the CUB of CUDA 12.9 uses its own deprecated traits
#include <cub/block/block_radix_sort.cuh>

constexpr int threads = 128;
constexpr int keys_per_thread = 4;

extern "C" __global__ void __launch_bounds__(threads) block_sort(int* keys) {
  using Sort = cub::BlockRadixSort<int, threads, keys_per_thread>;
  __shared__ typename Sort::TempStorage scratch;

  int* own = keys + (blockIdx.x * threads + threadIdx.x) * keys_per_thread;
  int held[keys_per_thread];
  for (int i = 0; i < keys_per_thread; ++i) held[i] = own[i];
  Sort(scratch).Sort(held);
  for (int i = 0; i < keys_per_thread; ++i) own[i] = held[i];
}
