// The guest library's handlers for hooked calls, one for each family of libraries. Each returns the
// result of the call, or std::nullopt to have the trampoline pass the call on to the real function.
// They are thread-safe. They may throw, and gcache_guest_call turns the exception into a warning.
#pragma once

#include "preload/hooked_call.hpp"

namespace gcache {

std::optional<int> handle_nvrtc(const HookedCall& call);
// Handles both NVVM and nvJitLink.
std::optional<int> handle_jit(const HookedCall& call);
std::optional<int> handle_driver(const HookedCall& call);

}  // namespace gcache
