#pragma once

#include "gcache/gcache.hpp"

namespace gcache {

// Works like Cache::compile, but if NVRTC rejects the source, nvcc compiles it to PTX instead, also
// through the cache. Templates then have only the instances that the source itself uses. It starts
// nvcc by running the current executable as a launcher, so only the gcache command may call it.
CompileResult compile_with_nvcc_if_need_be(Cache& cache, const CompileJob& job);

}  // namespace gcache
