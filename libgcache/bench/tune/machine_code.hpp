#pragma once

#include <string_view>

#include "base/sha256.hpp"

namespace gcache::bench {

// Of a cubin's instructions alone: its line tables and notes differ where the code does not.
Digest digest_of_instructions(std::string_view cubin);

}  // namespace gcache::bench
