#pragma once

#include <optional>

#include "base/file.hpp"

namespace gcache::bench {

// Describes the array in a NumPy .npy file.
struct NpyArray {
  std::string type;  // such as "f32"
  // The number of elements, over all dimensions.
  std::uint64_t count = 0;
  // The position of the first element in the file, in bytes.
  std::uint64_t offset = 0;
};

// Returns std::nullopt if the file is not in .npy format. Throws an Error if it is, but does not
// hold a complete array of little-endian numbers in C order. It also throws if the file is in
// another format but its name ends in .npy or .npz.
std::optional<NpyArray> read_npy_header(const File& file);

}  // namespace gcache::bench
