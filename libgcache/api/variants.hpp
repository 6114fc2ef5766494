#pragma once

#include <string>
#include <vector>

#include "gcache/gcache.hpp"
#include "ptx/names.hpp"

namespace gcache {

// A source as PTX, from which its kernels are compiled in any mode. Safe to use from many threads.
class VariantSource {
 public:
  // `ptx` is what `job` gave. Throws, with the log, if that failed.
  VariantSource(Cache& cache, const CompileJob& job, CompileResult ptx);

  [[nodiscard]] const ptx::Unit& unit() const { return unit_; }
  // Throws a usage error that lists the kernels.
  [[nodiscard]] const ptx::Function& kernel(const std::string& name) const;
  // A cubin with that kernel alone. The job's own rules for it come first.
  [[nodiscard]] CompileResult compile(const ptx::Function& kernel,
                                      const std::vector<ModeRule>& rules) const;

 private:
  Cache& cache_;
  CompileResult ptx_;
  ptx::Unit unit_;
  CompileJob job_;
};

// The same job, but for PTX and without modes.
CompileJob job_for_ptx(CompileJob job);

}  // namespace gcache
