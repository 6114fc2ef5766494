// The options of `run`, `env` and `shell` that choose which caches of frameworks are carried.
#pragma once

#include "command_line.hpp"
#include "frameworks/carrier.hpp"

namespace gcache::cli {

class CarryFlags {
 public:
  // Declares the options on `line`. Call the other functions after it has been parsed.
  explicit CarryFlags(CommandLine& line);

  // `has_file` says whether the command names a cache file. Throws a usage error for a bad name or
  // path, and for options that do not go together.
  [[nodiscard]] frameworks::CarryOptions options(bool has_file) const;

 private:
  frameworks::CarryOptions options_;
  std::optional<std::string> name_;
  bool no_frameworks_ = false;
};

// Returns the options that ask for `options`, quoted for a shell, each after a space.
std::string as_arguments(const frameworks::CarryOptions& options);

}  // namespace gcache::cli
