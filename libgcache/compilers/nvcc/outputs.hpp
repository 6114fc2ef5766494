#pragma once

#include <optional>

#include "cache/entry.hpp"
#include "cache/roots.hpp"
#include "compilers/nvcc/command.hpp"

namespace gcache {

// The roles of an nvcc entry's outputs, beside those of the two streams.
constexpr const char* object_role = "output";
constexpr const char* dependencies_role = "dependencies";
constexpr const char* kept_role = "kept";

// Where the outputs of one command go. An entry says what they are, and never where.
class NvccOutputs {
 public:
  // Throws Uncacheable if one is to go to something other than a file.
  NvccOutputs(const NvccCommand& command, const Roots& roots);

  // The output at `path`, without its bytes. Nothing if the command has none there.
  [[nodiscard]] std::optional<Output> at(const std::string& path) const;

  // Whether it is text about files, in which paths can be swapped.
  [[nodiscard]] bool is_report(const Output& output) const;
  // Puts marks in place of the roots' paths, and of the output's as the target of a rule.
  void mark_paths(Output& report) const;

  // Writes the files and the streams. Throws Error before the streams are written.
  void restore(const std::vector<Output>& outputs) const;

 private:
  struct Target {
    Output output;
    std::string path;
  };

  void add_target(const char* role, const std::string& name, const std::string& path);
  [[nodiscard]] bool may_be_kept(std::string_view name) const;
  [[nodiscard]] std::string path_of(const Output& output) const;
  [[nodiscard]] bool is_rule(const Output& output) const;
  [[nodiscard]] std::string with_paths(const Output& report) const;

  const NvccCommand& command_;
  const Roots& roots_;
  std::vector<std::string> stems_;
  std::vector<Target> targets_;
};

// Absolute, and without `./` and `//`, so that two spellings of a path compare equal.
std::string tidy_path(const std::string& path);

}  // namespace gcache
