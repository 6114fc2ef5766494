#pragma once

#include "preload/hooked_call.hpp"

namespace gcache {

using GuestEntry = decltype(&gcache_guest_call);

// Returns the entry point of the guest library, which the first call loads. Returns null if the
// library failed to load, or if this process was forked while it was being loaded; nothing is
// cached then. Thread-safe.
GuestEntry load_guest();

}  // namespace gcache
