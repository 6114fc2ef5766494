// Implements `gbench probe`, which infers the size, speed and behaviour of the GPU's caches from
// timings alone.
#pragma once

#include "bench/harness.hpp"

namespace gcache::bench {

// Returns the programs that run_probe measures, for --emit-ptx.
std::vector<Program> probe_programs();

// Measures latency curves and bandwidths. If the curves show no clear levels, the report says so in
// its summary and leaves out the sizes, latencies and findings. Throws an Error if there is no GPU.
Report run_probe(const Options& options);

}  // namespace gcache::bench
