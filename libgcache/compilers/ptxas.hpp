#pragma once

#include <string>
#include <vector>

#include "cache/compilation.hpp"
#include "compilers/compiler_files.hpp"
#include "observe/observation.hpp"

namespace gcache {

// The roles of a ptxas entry's outputs.
constexpr const char* cubin_role = "cubin";
constexpr const char* stdout_role = "standard output";
constexpr const char* stderr_role = "standard error";

// A command line of ptxas's, by what its words stand for.
struct PtxasCommand {
  PtxasCommand(std::string path, std::vector<std::string> arguments);

  std::string program;
  std::vector<std::string> words;
  // The words that name neither inputs nor the output.
  std::vector<std::string> options;
  // The words that name regular files.
  std::vector<std::string> inputs;
  std::string output = "elf.o";
};

// Writes those of `outputs` that are streams. Throws if standard output cannot be written.
void print_streams(const std::vector<Output>& outputs);
// Leaves things as a run with these outputs would.
void deliver(const PtxasCommand& command, const std::vector<Output>& outputs);

// One run of ptxas on one file. Callers use fresh temporary names, so the request has the input's
// text and the names of neither file; a result that shows one is not stored.
class PtxasCompilation : public Compilation {
 public:
  // Reads the input. Throws Uncacheable.
  explicit PtxasCompilation(PtxasCommand command);

  [[nodiscard]] const std::string& source_name() const override { return command_.inputs.front(); }
  [[nodiscard]] const Roots& roots() const override { return roots_; }
  const Request& request(DigestMemo& memo) override;
  Product run() override;
  std::vector<Input> inputs(const Product& product, DigestMemo& memo) override;

 private:
  PtxasCommand command_;
  Request request_;
  Roots roots_;
  CompilerFiles program_{{command_.program}};
  std::string blind_spot_;
  std::vector<Observation> observations_;
};

}  // namespace gcache
