// The guest library's answer to a hooked call, by family.
#pragma once

#include "preload/guest.hpp"

namespace gcache {

Word watch_nvrtc(const HookedCall& call);
// For NVVM and nvJitLink.
Word watch_jit(const HookedCall& call);
Word watch_driver(const HookedCall& call);

}  // namespace gcache
