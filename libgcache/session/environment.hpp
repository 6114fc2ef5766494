// The environment variables that gcache sets for a program that it runs.
#pragma once

#include <optional>
#include <string>

#include "base/process.hpp"
#include "gcache/gcache.hpp"

namespace gcache {

// Returns the variables that preload gcache's library, which sends a program's compiles through the
// cache. Throws Error if the library is missing or cannot be preloaded from its path.
Variables preloading_variables();

// Returns those, and the variables that name the store and the signing and trusted keys of
// `settings`. `file`, if given, is a .jkt file that also serves hits. All paths are absolute, so
// the program may change its working directory.
Variables caching_variables(const Settings& settings, const std::optional<std::string>& file);

}  // namespace gcache
