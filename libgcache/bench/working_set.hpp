#pragma once

#include <cstdint>
#include <string>

#include "bench/catalog.hpp"
#include "device/gpu.hpp"

namespace gcache::bench {

// All the data that a pattern goes over again and again: inputs and outputs together.
struct WorkingSet {
  enum class Level { l1, l2, dram, given };

  Level level = Level::given;
  std::uint64_t given_bytes = 0;

  // "l1", "l2", "dram" or a size. Throws a usage error.
  static WorkingSet parse(const std::string& text);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::uint64_t bytes_on(const Gpu& gpu, const Pattern& pattern) const;
};

// Each of a pattern's arrays.
struct Layout {
  unsigned words = 0;
  unsigned row_shift = 0;
  unsigned arrays = 0;

  [[nodiscard]] std::uint64_t array_bytes() const { return std::uint64_t{4} * words; }
  [[nodiscard]] std::uint64_t total_bytes() const { return arrays * array_bytes(); }
};

// The nearest to `bytes` from below that has only whole rows and tiles, and for a pattern that
// stores only whole blocks' work; but never an empty one.
Layout layout_of(const Pattern& pattern, std::uint64_t bytes);

}  // namespace gcache::bench
