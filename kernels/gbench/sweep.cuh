// What the patterns share. Each has two kernels:
//
//   measured   is timed. If it stores nothing, it adds all that it loaded to work.sums.
//   check      adds to work.sums what `measured` should have added, or for a pattern that stores,
//              the number of wrong words in work.out. It loads no input and walks no tiles, so it
//              shares no mistake with `measured`.
#pragma once

#include "access.cuh"

#define KERNEL extern "C" __global__ __launch_bounds__(block_threads) void

// The passes over the tiles that lie before this block. A real division would take a short block as
// long as its work.
__device__ inline unsigned pass_of(const Work& work) {
  return __umul64hi(2ULL * (blockIdx.x * work.steps), work.tiles_reciprocal);
}

// Takes this block's turns, with `in_flight` fetches under way before the first is used. The
// compiler cannot know when the tiles repeat, so it can hoist no load out of the loop.
template <unsigned in_flight, class Fetch, class Use>
__device__ void sweep(const Work& work, Fetch fetch, Use use) {
  unsigned tile = blockIdx.x * work.steps - pass_of(work) * work.tiles;
#pragma unroll 1
  for (unsigned step = 0; step < work.steps; step += in_flight) {
    unsigned items[in_flight];
    decltype(fetch(0)) values[in_flight];
#pragma unroll
    for (unsigned i = 0; i < in_flight; ++i) {
      items[i] = tile * block_threads + threadIdx.x;
      values[i] = fetch(items[i]);
      tile = tile + 1 == work.tiles ? 0 : tile + 1;
    }
#pragma unroll
    for (unsigned i = 0; i < in_flight; ++i) use(items[i], values[i]);
  }
}

// This block's. Where there are copies, no block passes the last tile.
__device__ inline unsigned long long output_of(const Work& work) {
  return work.out + 4ULL * work.data.words * (pass_of(work) & (work.outputs - 1));
}

template <unsigned in_flight, class Fetch>
__device__ void sweep_and_sum(const Work& work, Fetch fetch) {
  unsigned sum = 0;
  sweep<in_flight>(work, fetch, [&](unsigned, unsigned value) { sum += value; });
  add_to(work.sums, sum);
}

// `value_of` gives what fetching an item should.
template <class Value>
__device__ void add_expected(const Work& work, Value value_of) {
  const unsigned turns = work.blocks * work.steps;
  add_terms(work.sums, work.tiles * block_threads, [&](unsigned item) {
    const unsigned visits = turns / work.tiles + (item / block_threads < turns % work.tiles);
    return visits * value_of(item);
  });
}

// `word_of` gives what a word of the output should be.
template <class Word>
__device__ void count_wrong(const Work& work, Word word_of) {
  add_terms(work.sums, work.outputs * work.data.words, [&](unsigned index) {
    return words_at(work.out)[index] != word_of(index % work.data.words);
  });
}
