// Every thread reads words from random places.
#include "sweep.cuh"

KERNEL measured(const Work work) {
  sweep_and_sum<4>(work, [&](unsigned item) {
    return load<unsigned>(work.data, random_below(work.data.words, item));
  });
}

KERNEL check(const Work work) {
  add_expected(work, [&](unsigned item) { return word_at(random_below(work.data.words, item)); });
}
