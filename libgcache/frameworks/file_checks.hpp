// Recognises a file that its writer did not finish.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/blob.hpp"

namespace gcache::frameworks {

// Returns false if `name` says that the file is an ELF file, JSON or a precompiled header, and the
// bytes are not a whole one. Any other file passes. Throws Error if the bytes cannot be read.
bool is_whole_file(std::string_view name, const Blob& bytes);

// Decompresses an entry of JAX's cache. Returns std::nullopt if it is not whole.
std::optional<Blob> unpack_jax_entry(const Blob& bytes);

}  // namespace gcache::frameworks
