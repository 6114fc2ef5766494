// Weighs each word of a stream by a random word of a table. The stream is read once, and competes
// for the caches with the table, which is the working set.
//
// A cache operator goes on the stream, to keep it out of the table's way. A texture goes on the
// table; with two, the stream has the other.
#include "sweep.cuh"

__device__ unsigned load_stream(const Source& stream, unsigned index) {
  if constexpr (texture_mode == Texture::pair) return tex1Dfetch<unsigned>(stream.texture, index);
  return load_global(words_at(stream.address) + index);
}

__device__ unsigned load_table(const Source& table, unsigned index) {
  if constexpr (texture_mode == Texture::none) return load_plain(table, index);
  if constexpr (texture_mode == Texture::pair) return tex1Dfetch<unsigned>(table.texture, index);
  return load<unsigned>(table, index);
}

KERNEL measured(const Work work) {
  unsigned sum = 0;
  sweep<4>(
      work,
      [&](unsigned item) {
        return make_uint2(load_stream(work.stream, item),
                          load_table(work.data, random_below(work.data.words, item)));
      },
      [&](unsigned, uint2 pair) { sum += pair.x * pair.y; });
  add_to(work.sums, sum);
}

KERNEL check(const Work work) {
  add_expected(work, [&](unsigned item) {
    return word_at(item) * word_at(random_below(work.data.words, item));
  });
}
