#pragma once

#include <optional>

#include "base/file.hpp"
#include "bench/tune/values.hpp"

namespace gcache::bench {

struct NpyArray {
  ElementType type;
  std::uint64_t count = 0;
  std::uint64_t offset = 0;
};

// Nothing if it is no file of NumPy's. Throws if it is one, but no array of plain numbers in C
// order.
std::optional<NpyArray> read_npy_header(const File& file);

}  // namespace gcache::bench
