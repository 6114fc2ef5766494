#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "gcache/modes.hpp"

namespace gcache::cli {

// The options of `gcache compile` that set cache modes. The constructor declares them, and the
// object must stay in place until CommandLine::parse has run.
class ModeOptions {
 public:
  explicit ModeOptions(CommandLine& line);

  // Returns the rules of the options, followed by those of the plans, which it reads. Call it after
  // parsing. The result is empty only if none of the options was given. Throws an Error if an
  // option or a plan is invalid.
  [[nodiscard]] std::vector<ModeRule> rules() const;

  // Returns the files given with --modes.
  [[nodiscard]] const std::vector<std::string>& plans() const { return plans_; }

 private:
  std::optional<std::string> load_;
  std::optional<std::string> store_;
  std::vector<std::string> kernels_;
  std::vector<std::string> read_only_;
  std::vector<std::string> plans_;
};

// Parses comma-separated indices of kernel arguments, such as "0,2". Throws a usage error that
// names `option` if one is not a number.
std::vector<unsigned> argument_numbers(const std::vector<std::string>& words,
                                       const std::string& option);

// Summarises a rewrite, as in "changed 2 loads and 1 store; left 1 alone (the author chose a
// mode)".
std::string describe_changes(const std::vector<MemoryAccess>& accesses);

// Returns the part of that summary from "; left" on, or an empty string if no access was left
// alone.
std::string describe_left_alone(const std::vector<MemoryAccess>& accesses);

}  // namespace gcache::cli
