#include "bench/working_set.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/errors.hpp"
#include "base/units.hpp"
#include "gbench/arguments.hpp"

namespace gcache::bench {
namespace {

constexpr std::array level_names{"L1", "L2", "DRAM"};
constexpr std::uint64_t min_bytes = 4096;
// A texture is indexed by an int, so it can address 2^31 words of four bytes.
constexpr std::uint64_t max_bytes = std::uint64_t{8} << 30;
constexpr std::uint64_t dram_bytes = std::uint64_t{2} << 30;
// The number of rows in one tile of the stencil kernel.
constexpr std::uint64_t patch_rows = 8;

}  // namespace

WorkingSet WorkingSet::parse(const std::string& text) {
  for (std::size_t i = 0; i < level_names.size(); ++i) {
    if (strcasecmp(text.c_str(), level_names.at(i)) == 0) return {static_cast<Level>(i)};
  }
  const std::uint64_t bytes = parse_size(text, "--size (l1, l2, dram or a size)");
  if (bytes < min_bytes || bytes > max_bytes) {
    throw_usage("--size: " + text + " is not from " + format_size(min_bytes) + " to " +
                format_size(max_bytes));
  }
  return {Level::given, bytes};
}

std::string WorkingSet::name() const {
  return level == Level::given ? format_size(given_bytes)
                               : level_names.at(static_cast<std::size_t>(level));
}

std::uint64_t WorkingSet::bytes_on(const Gpu& gpu, const Pattern& pattern) const {
  switch (level) {
    case Level::l1:
      // The driver reports the size of shared memory, but not that of L1. This set fits the L1 of a
      // kernel that uses no shared memory, but not the L1 that the largest carve-out leaves.
      return std::bit_floor(
          gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / 2);
    case Level::l2: {
      // An L2 that has two halves may hold the same line in both, so a kernel can count on only
      // half of its size. The table pattern nearly fills that half, because only then does its
      // stream evict the table.
      const std::uint64_t bytes =
          gpu.l2_bytes() * (pattern.shape == Pattern::Shape::stream ? 48 : 32) / 100;
      return bytes < mebibyte ? bytes : bytes / mebibyte * mebibyte;
    }
    case Level::dram:
      return std::min(dram_bytes, std::bit_floor(gpu.memory_bytes() / 4));
    case Level::given:
      break;
  }
  return given_bytes;
}

Layout layout_of(const Pattern& pattern, std::uint64_t bytes) {
  const unsigned arrays = pattern.loads && pattern.stores ? 2 : 1;
  const std::uint64_t least =
      kernel::block_threads * pattern.stride_bytes / 4 * (pattern.stores ? pattern.steps : 1);
  const std::uint64_t words = std::max({bytes / arrays / 4, min_bytes / 4, least});
  // Make the matrix roughly square.
  const auto row_shift = static_cast<unsigned>(std::bit_width(words) / 2);
  const std::uint64_t unit = std::max(least, patch_rows << row_shift);
  return {static_cast<unsigned>(words / unit * unit), row_shift, arrays};
}

}  // namespace gcache::bench
