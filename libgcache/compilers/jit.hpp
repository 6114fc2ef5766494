#pragma once

#include "cache/compilation.hpp"
#include "compilers/compiler_files.hpp"
#include "compilers/jit_calls.hpp"

namespace gcache {

// Returns the label that listings show for `task`. It is named after the first kernel in the
// inputs.
Label label_of(const JitTask& task);

// One compile by NVVM, nvJitLink or the driver's PTX compiler, which runs in a worker process. The
// outputs are what each of the compiler's getters returns. The entry holds the digests of the
// inputs, but not their contents. It is not thread-safe.
class JitCompilation : public Compilation {
 public:
  // Says which calls have to succeed for the run to count as a success.
  enum class Goal {
    // Every call has to succeed.
    outputs,
    // It is enough that all calls but the last succeed. If that one fails, there are no outputs.
    inputs_accepted
  };

  // `task` must outlive this object, and its last call must be the compile. Throws Uncacheable if
  // an option asks for timings.
  JitCompilation(const JitTask& task, Goal goal);

  [[nodiscard]] const std::string& source_name() const override { return request_.label.name; }
  [[nodiscard]] const Prefixes& prefixes() const override { return prefixes_; }
  const Request& request(InodeCache& inodes) override;
  Result run() override;
  std::vector<Dependency> dependencies(const Result& result, InodeCache& inodes) override;

 private:
  void add_input(const JitCall& call);

  const JitTask& task_;
  Goal goal_;
  CompilerFiles library_{{task_.library}};
  Request request_;
  Prefixes prefixes_;
  bool makes_ir_ = false;

  WorkerRun worker_;
};

}  // namespace gcache
