// Takes out of a compiler's outputs what varies between its own runs, for GCACHE_CHECK.
//
// nvcc puts its process id into the names of its temporary files, and those end up in the object.
// Its module id is a hash of the source's path, which GCACHE_BASE_DIR lets differ, and may end in a
// process id too. Both also lie inside compressed device code, where they change the sizes of all
// that follows.
#pragma once

#include "cache/compilation.hpp"

namespace gcache {

Comparable comparable_file(std::string bytes);
// With `is_unordered`, the lines may come in any order, as with nvcc's --threads.
Comparable comparable_messages(std::string text, bool is_unordered);

}  // namespace gcache
