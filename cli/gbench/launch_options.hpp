#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/tune/setup.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// How `gbench tune` is told to launch a kernel: by options, a JSON file, or both.
class LaunchOptions {
 public:
  explicit LaunchOptions(CommandLine& line);

  // After parsing. An option replaces what the file says of the same.
  [[nodiscard]] bench::LaunchSetup setup(bool needs_shape) const;

  // Empty if there is none.
  [[nodiscard]] std::string file() const { return file_.value_or(""); }

 private:
  struct Words {
    std::optional<std::string> kernel, grid, block, shared, tolerance, timeout;
    std::vector<std::string> arguments, variables, read_only, unchecked;
    bool warm = false;
  };
  static Words read(const std::string& file);
  static void apply(const Words& words, const std::string& folder, bench::LaunchSetup& setup);

  std::optional<std::string> file_;
  Words words_;
};

}  // namespace gcache::cli
