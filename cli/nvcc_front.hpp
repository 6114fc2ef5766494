#pragma once

#include "gcache/gcache.hpp"

namespace gcache::cli {

// As Cache::compile, but the PTX of a source that NVRTC refuses comes from nvcc, through the cache.
// A template then has only the instances that the source itself uses.
CompileResult compile_with_nvcc_if_need_be(Cache& cache, const CompileJob& job);

}  // namespace gcache::cli
