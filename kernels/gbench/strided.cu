// Reads one word of every 128 bytes, as a walk down a column or over one field of a struct does.
#include "sweep.cuh"

KERNEL measured(const Work work) {
  sweep_and_sum<4>(work,
                   [&](unsigned item) { return load<unsigned>(work.data, item * line_words); });
}

KERNEL check(const Work work) {
  add_expected(work, [](unsigned item) { return word_at(item * line_words); });
}
