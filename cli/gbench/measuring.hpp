#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/rig.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// The options of the commands that measure.
class Measuring {
 public:
  // `has_kernels` is for those that run gbench's own.
  Measuring(CommandLine& line, bool has_kernels);

  // The rest is for after parsing.
  bench::Options options();
  // That of the GPU or, with none, one that any toolkit compiles for.
  [[nodiscard]] std::string arch() const;
  [[nodiscard]] bool wants_ptx() const { return ptx_folder_.has_value(); }
  void emit_ptx(const std::vector<bench::Program>& programs, bool json) const;

 private:
  bench::Options options_;
  std::optional<std::string> device_;
  std::optional<std::string> ptx_folder_;
  std::optional<std::string> arch_;
};

}  // namespace gcache::cli
