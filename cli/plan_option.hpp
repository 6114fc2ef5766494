#pragma once

#include "command_line.hpp"
#include "frameworks/carrier.hpp"

namespace gcache::cli {

// The option --modes of `run` and `env`, whose default is GCACHE_MODES.
class PlanOption {
 public:
  explicit PlanOption(CommandLine& line);

  // Returns the absolute path of the plan, or an empty string if there is none or it has no rules.
  // Throws if the option names a bad plan, and only warns if the variable does.
  [[nodiscard]] std::string path() const;

 private:
  std::optional<std::string> file_;
};

// Keeps what frameworks compile under the plan at `path` apart from all else that they have cached.
void set_caches_aside(const std::string& path, frameworks::CarryOptions& carry);

}  // namespace gcache::cli
