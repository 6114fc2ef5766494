// gbench probe: the caches' sizes, speeds and habits, from timings alone.
#pragma once

#include "bench/rig.hpp"

namespace gcache::bench {

std::vector<Program> probe_programs();
Report run_probe(const Options& options);

}  // namespace gcache::bench
