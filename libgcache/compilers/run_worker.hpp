#pragma once

#include "base/process.hpp"
#include "observe/observation.hpp"

namespace gcache {

// A preloaded library would come ahead of the hooks, and could answer calls without them.
// MAKEFLAGS names descriptors of Make's that mean something else in the worker.
inline HelperRun run_worker(const std::string& name, std::string_view order, const File& log) {
  return run_helper(find_helper(name), order, log, {"LD_PRELOAD", "MAKEFLAGS"});
}

// A look at a variable that a worker lacks, or at the switch of a cache that it cannot reach.
inline bool is_about_worker(const Observation& seen) {
  return seen.access == Access::variable &&
         (seen.name == "MAKEFLAGS" || seen.name == "CUDA_CACHE_DISABLE");
}

}  // namespace gcache
