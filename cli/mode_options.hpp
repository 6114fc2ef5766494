#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "gcache/modes.hpp"

namespace gcache::cli {

// The options of `compile` that set cache modes.
class ModeOptions {
 public:
  explicit ModeOptions(CommandLine& line);

  // After parsing. Empty only if none of the options is given.
  [[nodiscard]] std::vector<ModeRule> rules() const;

  [[nodiscard]] const std::vector<std::string>& plans() const { return plans_; }

 private:
  std::optional<std::string> load_;
  std::optional<std::string> store_;
  std::vector<std::string> kernels_;
  std::vector<std::string> read_only_;
  std::vector<std::string> plans_;
};

// Of "0,2". `option` is named in the usage error.
std::vector<unsigned> argument_numbers(const std::vector<std::string>& words,
                                       const std::string& option);

// "changed 2 loads and 1 store; left 1 alone (the author chose a mode)".
std::string describe_changes(const std::vector<MemoryAccess>& accesses);
// That from "; left" on, or nothing.
std::string describe_left_alone(const std::vector<MemoryAccess>& accesses);

}  // namespace gcache::cli
