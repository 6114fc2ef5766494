#pragma once

#include <cstdint>
#include <string>

#include "bench/catalog.hpp"
#include "device/gpu.hpp"

namespace gcache::bench {

// The amount of data that a pattern passes over repeatedly, inputs and outputs together. It is
// either given in bytes, or chosen to suit one level of the GPU's memory hierarchy.
struct WorkingSet {
  enum class Level { l1, l2, dram, given };

  Level level = Level::given;
  std::uint64_t given_bytes = 0;

  // Parses "l1", "l2", "dram" or a size from 4 KiB to 8 GiB. Throws a usage error for anything
  // else.
  static WorkingSet parse(const std::string& text);

  // Returns "L1", "L2", "DRAM" or the given size.
  [[nodiscard]] std::string name() const;

  // Returns the size in bytes for this GPU and pattern.
  [[nodiscard]] std::uint64_t bytes_on(const Gpu& gpu, const Pattern& pattern) const;
};

// The number and shape of a pattern's arrays, which all have the same size.
struct Layout {
  // The number of 32-bit words in each array.
  unsigned words = 0;
  // Viewed as a matrix, an array has 2^row_shift words in a row.
  unsigned row_shift = 0;
  unsigned arrays = 0;

  [[nodiscard]] std::uint64_t array_bytes() const { return std::uint64_t{4} * words; }
  [[nodiscard]] std::uint64_t total_bytes() const { return arrays * array_bytes(); }
};

// Returns a layout for `bytes`, rounded down to whole rows and tiles. For a pattern that stores, it
// is also rounded down to the work of whole blocks. The layout is never empty, so it can exceed a
// very small `bytes`.
Layout layout_of(const Pattern& pattern, std::uint64_t bytes);

}  // namespace gcache::bench
