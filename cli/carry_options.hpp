// The options of `run`, `env` and `shell` that choose which caches of frameworks are carried.
#pragma once

#include "command_line.hpp"
#include "frameworks/carrier.hpp"

namespace gcache::cli {

class CarryFlags {
 public:
  // Declares the options on `line`. Call the other functions after it has been parsed.
  explicit CarryFlags(CommandLine& line);

  // `is_shared` says whether there is a file or a remote, which turns the frameworks on. Throws a
  // usage error for a path that is empty, or that --depends-on names and does not exist.
  [[nodiscard]] frameworks::CarryOptions options(bool is_shared) const;

 private:
  frameworks::CarryOptions options_;
  bool no_frameworks_ = false;
};

// Returns the options that ask for `options`, quoted for a shell, each after a space.
std::string as_arguments(const frameworks::CarryOptions& options);

}  // namespace gcache::cli
