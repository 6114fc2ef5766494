// Copies one array to another, 16 bytes a thread.
#include "sweep.cuh"

KERNEL measured(const Work work) {
  const auto out = output_of(work);
  sweep<1>(
      work, [&](unsigned item) { return load<uint4>(work.data, item); },
      [&](unsigned item, uint4 value) { store(out, item, value); });
}

KERNEL check(const Work work) { count_wrong(work, word_at); }
