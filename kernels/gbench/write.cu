// Writes an array from start to end, 16 bytes a thread.
#include "sweep.cuh"

KERNEL measured(const Work work) {
  const auto out = output_of(work);
  sweep<2>(
      work,
      [](unsigned item) {
        return make_uint4(word_at(4 * item), word_at(4 * item + 1), word_at(4 * item + 2),
                          word_at(4 * item + 3));
      },
      [&](unsigned item, uint4 value) { store(out, item, value); });
}

KERNEL check(const Work work) { count_wrong(work, word_at); }
