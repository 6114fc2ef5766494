// What is done around the measured kernels.
#include "data.cuh"

// Word i becomes word_at(first + i).
extern "C" __global__ void fill(unsigned* words, unsigned count, unsigned first) {
  for_each_index(count, [&](unsigned index) { words[index] = word_at(first + index); });
}

// Counts the words that are not `added` more than `fill` made them, and adds `step` to each.
extern "C" __global__ void check_and_add(unsigned* words, unsigned count, unsigned first,
                                         unsigned added, unsigned step, unsigned long long sums) {
  add_terms(sums, count, [&](unsigned index) {
    const unsigned word = words[index];
    if (step != 0) words[index] = word + step;
    return word != word_at(first + index) + added;
  });
}

// Pushes everything else out of the caches. It only reads, so that it leaves the next kernel no
// dirty lines to write back.
extern "C" __global__ void flush(const uint4* scratch, unsigned count, unsigned long long sums) {
  add_terms(sums, count, [&](unsigned index) {
    const uint4 value = scratch[index];
    return value.x + value.y + value.z + value.w;
  });
}

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// The driver knows only the nominal clock.
extern "C" __global__ void measure_clock(double* hertz) {
  const unsigned long long start = nanoseconds();
  const long long first_cycle = clock64();
  unsigned long long passed = 0;
  while (passed < 2'000'000) passed = nanoseconds() - start;
  *hertz = static_cast<double>(clock64() - first_cycle) * 1e9 / static_cast<double>(passed);
}
