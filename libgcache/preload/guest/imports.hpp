#pragma once

#include <string>

#include "preload/hooked_call.hpp"

namespace gcache {

// Checks whether it is safe to defer the compile of the program that the call `create` creates. If
// the host is linked against a compiler function that the preloaded library does not export, its
// calls go straight to the real library, which knows nothing of a deferred compile. Returns the
// reason why the compile must not be deferred, or an empty string if it may be. Thread-safe.
std::string unhooked_import(const HookedCall& create);

}  // namespace gcache
