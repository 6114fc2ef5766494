// gbench memory: what the device memory manager costs.
#pragma once

#include "bench/rig.hpp"

namespace gcache::bench {

Report run_memory(const Options& options);

}  // namespace gcache::bench
