// The data that gbench works on, and the sums by which it checks its kernels.
#pragma once

#include "arguments.hpp"

using namespace gcache::kernel;

// Word `index` of any array. It looks random, as zeros would be cheaper to move than real data, and
// a check can compute it without reading the array.
__device__ inline unsigned word_at(unsigned index) {
  unsigned bits = (index + 1) * 0x9e3779b1U;
  bits = (bits ^ bits >> 15) * 0x85ebca77U;
  return bits ^ bits >> 13;
}

__device__ inline unsigned random_below(unsigned limit, unsigned seed) {
  return __umulhi(word_at(seed), limit);
}

__device__ inline unsigned* words_at(unsigned long long address) {
  return reinterpret_cast<unsigned*>(address);
}

// Calls `visit` once for each index below `count`, somewhere in the grid.
template <class Visit>
__device__ void for_each_index(unsigned long long count, Visit visit) {
  const unsigned long long first = blockIdx.x * block_threads + threadIdx.x;
  for (auto index = first; index < count; index += gridDim.x * block_threads) visit(index);
}

// All threads of a warp call this together.
__device__ inline void add_to(unsigned long long sums, unsigned value) {
#if __CUDA_ARCH__ >= 800
  value = __reduce_add_sync(~0U, value);
#else
  for (int apart = 16; apart > 0; apart /= 2) value += __shfl_xor_sync(~0U, value, apart);
#endif
  const unsigned warp = blockIdx.x * (block_threads / 32) + threadIdx.x / 32;
  if (threadIdx.x % 32 == 0) atomicAdd(words_at(sums) + warp % sum_slots * sum_spacing, value);
}

// Adds term(0) to term(count - 1) to the sums.
template <class Term>
__device__ void add_terms(unsigned long long sums, unsigned long long count, Term term) {
  unsigned sum = 0;
  for_each_index(count, [&](unsigned long long index) { sum += term(index); });
  add_to(sums, sum);
}
