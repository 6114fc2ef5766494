// Each word of a matrix becomes a weighted sum of itself and its four neighbours. At an edge, the
// word stands in for the neighbour that it lacks.
#include "sweep.cuh"

template <class Read>
__device__ unsigned five_points(const Source& matrix, unsigned index, Read read) {
  const unsigned row = 1U << matrix.row_shift;
  const unsigned x = index & (row - 1);
  return read(index) + 3 * read(index - (x > 0)) + 5 * read(index + (x < row - 1)) +
         7 * read(index >= row ? index - row : index) +
         9 * read(index + row < matrix.words ? index + row : index);
}

// A tile is a patch of 32 by 8 words, so that a block's threads are neighbours both ways.
__device__ unsigned index_of(const Source& matrix, unsigned item) {
  const unsigned tile = item / block_threads;
  const unsigned across_shift = matrix.row_shift - 5;
  const unsigned x = (tile & ((1U << across_shift) - 1)) * 32 + item % 32;
  const unsigned y = (tile >> across_shift) * 8 + item / 32 % 8;
  return (y << matrix.row_shift) + x;
}

KERNEL measured(const Work work) {
  const auto out = output_of(work);
  const auto read = [&](unsigned index) { return load<unsigned>(work.data, index); };
  sweep<4>(
      work, [&](unsigned item) { return five_points(work.data, index_of(work.data, item), read); },
      [&](unsigned item, unsigned value) { store(out, index_of(work.data, item), value); });
}

KERNEL check(const Work work) {
  count_wrong(work, [&](unsigned index) { return five_points(work.data, index, word_at); });
}
