// One thread on each SM follows a chain that leads through all 128-byte lines in a random order.
// Each load gives the index of the next, so the time of one is its latency.
#include "sweep.cuh"

// A launch starts with L1 empty. The whole block reads this many lines first, or the first lap's
// misses would be most of the time on a small set.
constexpr unsigned warm_lines = 2048;

// This generator has the full period for any power of two. Passing over the values that are too
// large leaves one cycle through the others.
__device__ unsigned next_line(unsigned line, unsigned lines) {
  const unsigned mask = ~0U >> __clz(lines - 1);
  do {
    line = (line * 1664525U + 1013904223U) & mask;
  } while (line >= lines);
  return line;
}

KERNEL link(const Work work) {
  const unsigned lines = work.data.words / line_words;
  for_each_index(lines, [&](unsigned line) {
    words_at(work.data.address)[line * line_words] = next_line(line, lines) * line_words;
  });
}

KERNEL measured(const Work work) {
  const unsigned lines = work.data.words / line_words;
  unsigned sum = 0;
#pragma unroll 4
  for (unsigned line = threadIdx.x; line < min(lines, warm_lines); line += block_threads) {
    sum += load<unsigned>(work.data, line * line_words);
  }
  add_to(work.sums, sum);
  unsigned index = 0;
  if (threadIdx.x == 0) {
    index = random_below(lines, blockIdx.x) * line_words;
#pragma unroll 8
    for (unsigned step = 0; step < work.steps; ++step) index = load<unsigned>(work.data, index);
  }
  add_to(work.sums, index);
}

KERNEL check(const Work work) {
  const unsigned lines = work.data.words / line_words;
  add_terms(work.sums, min(lines, warm_lines),
            [&](unsigned line) { return work.blocks * next_line(line, lines) * line_words; });
  add_terms(work.sums, work.blocks, [&](unsigned block) {
    unsigned line = random_below(lines, block);
    for (unsigned step = 0; step < work.steps; ++step) line = next_line(line, lines);
    return line * line_words;
  });
}
