#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/tune/setup.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// The options that tell `gbench tune` how to launch a kernel. They come from the command line, from
// the JSON file given with --launch, or from both. The constructor declares them, and the object
// must stay in place until CommandLine::parse has run.
class LaunchOptions {
 public:
  explicit LaunchOptions(CommandLine& line);

  // Reads the file and returns the setup. Call it after parsing. An option on the command line
  // overrides the same setting in the file. Throws an Error if a value is invalid, or if
  // `needs_shape` is set and the grid or the block is missing.
  [[nodiscard]] bench::LaunchSetup setup(bool needs_shape) const;

  // Returns the file given with --launch, or an empty string if there is none.
  [[nodiscard]] std::string file() const { return file_.value_or(""); }

  // Returns the values of --kernel. setup() is for one kernel, and takes the last.
  [[nodiscard]] const std::vector<std::string>& kernels() const { return kernels_; }

 private:
  // The settings as unparsed text, from either the command line or the file.
  struct RawOptions {
    std::optional<std::string> kernel, grid, block, shared, tolerance, timeout;
    std::vector<std::string> arguments, variables, read_only, unchecked;
    bool warm = false;
  };
  static RawOptions read(const std::string& file);
  static void apply(const RawOptions& words, const std::string& directory,
                    bench::LaunchSetup& setup);

  std::optional<std::string> file_;
  std::vector<std::string> kernels_;
  RawOptions words_;
};

}  // namespace gcache::cli
