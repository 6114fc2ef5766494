// A kernel's shared memory carve-out is set by a driver call, and neither PTX nor a cubin has a
// place for it. So a plan leaves it in the name of an unused variable, where the hook that loads
// the code finds it. That way it also reaches a cubin that comes from a framework's own cache.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gcache::ptx {

// Maps a kernel's symbol to its carve-out, in percent.
using Carveouts = std::map<std::string, int>;

// Returns the PTX with a variable for each carve-out. NUL bytes at its end are kept.
std::string with_carveouts(std::string_view ptx, const Carveouts& carveouts);

// Finds those variables in PTX, or in a cubin that was made of it.
Carveouts carveouts_in(std::string_view code);

}  // namespace gcache::ptx
