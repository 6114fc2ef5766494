// Implements `gbench memory`, which measures the overhead of the device memory manager.
#pragma once

#include "bench/harness.hpp"

namespace gcache::bench {

// Times allocation, eviction and restoring against the driver's own calls, and compares the
// eviction policies. Throws an Error if there is no GPU, or if evicted data comes back wrong.
Report run_memory(const Options& options);

}  // namespace gcache::bench
