#pragma once

#include "base/process.hpp"
#include "observe/observation.hpp"

namespace gcache {

// A preloaded library would come ahead of the hooks, and could answer calls without them.
// MAKEFLAGS names descriptors of Make's that mean something else in the worker.
//
// A new process has to fault in all of its heap, which is a tenth of a large compile. In huge pages
// it does not.
inline HelperRun run_worker(const std::string& name, std::string_view order, const File& log) {
  constexpr const char* heap =
      "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216:glibc.malloc.mmap_threshold=33554432";
  return run_helper(find_helper(name), order, log,
                    {{"LD_PRELOAD", ""}, {"MAKEFLAGS", ""}, {"GLIBC_TUNABLES", heap}});
}

// A look at a variable that a worker lacks, or at the switch of a cache that it cannot reach.
inline bool is_about_worker(const Observation& seen) {
  return seen.access == Access::variable &&
         (seen.name == "MAKEFLAGS" || seen.name == "CUDA_CACHE_DISABLE");
}

}  // namespace gcache
