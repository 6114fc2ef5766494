#pragma once

#include "cache/compilation.hpp"
#include "compilers/compiler_files.hpp"
#include "compilers/jit_calls.hpp"
#include "observe/observation.hpp"

namespace gcache {

Label label_of(const JitOrder& order);

// One compile by NVVM, nvJitLink or the driver's PTX compiler, in a worker process. The outputs are
// what each of the compiler's getters gives. The entry holds only the digests of the inputs.
class JitCompilation : public Compilation {
 public:
  enum class Goal {
    outputs,
    // It is enough that all calls but the last succeed. If that one fails, there are no outputs.
    inputs_accepted
  };

  // The order's last call is the compile. Throws Uncacheable.
  JitCompilation(const JitOrder& order, Goal goal);

  [[nodiscard]] const std::string& source_name() const override { return request_.label.name; }
  [[nodiscard]] const Roots& roots() const override { return roots_; }
  const Request& request(DigestMemo& memo) override;
  Product run() override;
  std::vector<Input> inputs(const Product& product, DigestMemo& memo) override;

 private:
  void add_input(const JitCall& call);

  const JitOrder& order_;
  Goal goal_;
  CompilerFiles library_{{order_.library}};
  Request request_;
  Roots roots_;
  bool makes_ir_ = false;

  std::string blind_spot_;
  std::vector<Observation> observations_;
};

}  // namespace gcache
