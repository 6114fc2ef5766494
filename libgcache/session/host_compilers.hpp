#pragma once

#include <string_view>

namespace gcache {

// Returns whether `compiler`, the name in an entry's label, is that of a host compiler.
inline bool is_host_compiler(std::string_view compiler) {
  return compiler == "gcc" || compiler == "clang";
}

}  // namespace gcache
