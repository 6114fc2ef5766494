#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/harness.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// The options that gbench's measuring commands share. The object must stay in place until
// CommandLine::parse has run.
class Measuring {
 public:
  // Declares --device and --samples. `has_kernels` is for the commands that measure gbench's own
  // kernels, and adds --counters, --emit-ptx and --arch.
  Measuring(CommandLine& line, bool has_kernels);

  // Validates the options, and returns them with callbacks that write to the terminal. Call it
  // after parsing, and before arch() or emit_ptx(). Throws a usage error if they are invalid.
  bench::Options options();

  // Returns the chosen GPU's architecture. Without a GPU, it returns one that every supported
  // toolkit can compile for.
  [[nodiscard]] std::string arch() const;

  [[nodiscard]] bool wants_ptx() const { return ptx_directory_.has_value(); }

  // Compiles the programs to PTX, writes them into the --emit-ptx directory, and prints what it
  // wrote. wants_ptx() must be true.
  void emit_ptx(const std::vector<bench::Program>& programs, bool json) const;

 private:
  bench::Options options_;
  std::optional<std::string> device_;
  std::optional<std::string> ptx_directory_;
  std::optional<std::string> arch_;
};

}  // namespace gcache::cli
