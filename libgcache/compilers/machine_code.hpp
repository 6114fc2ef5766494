#pragma once

#include <string_view>

#include "base/sha256.hpp"

namespace gcache {

// Hashes only the executable sections of a cubin, to detect variants that compiled to the same
// code. Line tables and notes are left out, as they can differ when the code does not.
Digest digest_of_instructions(std::string_view cubin);

}  // namespace gcache
