#pragma once

#include "gcache/gcache.hpp"

namespace gcache::cli {

// For a source with host code. As Cache::compile, but its PTX comes from nvcc, through the cache.
// A template has only the instances that the source itself uses.
CompileResult compile_with_nvcc(Cache& cache, const CompileJob& job);

}  // namespace gcache::cli
