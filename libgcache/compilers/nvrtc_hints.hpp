#pragma once

#include <string>

#include "compilers/nvrtc_protocol.hpp"

namespace gcache {

// What to try after a failed compile. Empty if NVRTC's log says it all.
std::string nvrtc_hint(const NvrtcOrder& order, const NvrtcReply& reply);

}  // namespace gcache
