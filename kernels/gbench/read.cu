// Reads an array from start to end, 16 bytes a thread.
#include "sweep.cuh"

KERNEL measured(const Work work) {
  unsigned sum = 0;
  sweep<2>(
      work, [&](unsigned item) { return load<uint4>(work.data, item); },
      [&](unsigned, uint4 value) { sum += value.x + value.y + value.z + value.w; });
  add_to(work.sums, sum);
}

KERNEL check(const Work work) {
  add_expected(work, [](unsigned item) {
    return word_at(4 * item) + word_at(4 * item + 1) + word_at(4 * item + 2) +
           word_at(4 * item + 3);
  });
}
