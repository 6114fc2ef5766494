// What gbench's kernels are given. The host includes this too.
#pragma once

namespace gcache::kernel {

constexpr unsigned block_threads = 256;
constexpr unsigned line_words = 32;

// A sum is spread over this many words, a sector apart, so that adding to it is no bottleneck.
constexpr unsigned sum_slots = 1024;
constexpr unsigned sum_spacing = 8;

// An array of 32-bit words, and the textures over it that the mode needs.
struct Source {
  unsigned long long address = 0;
  unsigned long long texture = 0;
  unsigned long long second_texture = 0;  // of a pair: starts in the middle
  unsigned words = 0;
  unsigned row_shift = 0;  // as a matrix, it has 2^row_shift words in a row
};

// Each block takes `steps` turns. In a turn its threads handle one tile: an item each. The grid
// walks through the tiles in order, and starts again after the last.
struct Work {
  Source data;
  Source stream;
  unsigned long long out = 0;
  unsigned long long sums = 0;
  unsigned long long tiles_reciprocal = 0;  // just over 2^63 / tiles
  unsigned outputs = 1;  // copies, a power of two; each pass over the tiles takes the next
  unsigned tiles = 0;
  unsigned steps = 0;
  unsigned blocks = 0;
};

// A cycle of loads, each of which says where the next is. Node 0 is word 0. A node takes two words,
// so the stride has to be even.
struct Chain {
  unsigned nodes = 0;
  unsigned stride_words = 0;
  unsigned scattered = 0;  // each node lies in a random sector of its stride, not in the first
};

// One thread follows a chain, reads `intruding_lines` other lines by plain loads, and goes on with
// the clock running.
struct Walk {
  unsigned warm_steps = 0;
  unsigned intruding_lines = 0;
  unsigned timed_steps = 0;
};

struct WalkResult {
  unsigned long long cycles = 0;
  unsigned end = 0;
  unsigned intruded = 0;
};

constexpr unsigned turn_steps = 64;

// One block's first turn_steps loads along a chain.
struct Turn {
  unsigned sm;
  unsigned end;
  unsigned cycles[turn_steps];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no <array>
};

// Of the elements of a user's buffer. `brain` is bfloat16.
enum class NumberKind : unsigned { unsigned_integer, signed_integer, ieee, brain };

}  // namespace gcache::kernel
