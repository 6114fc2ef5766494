#pragma once

#include <optional>
#include <string>

#include "command_line.hpp"
#include "gcache/gcache.hpp"

namespace gcache::cli {

// --trust, for every command that reads a file.
class TrustOption {
 public:
  explicit TrustOption(CommandLine& line);

  // After parsing: terminal_settings, with it.
  [[nodiscard]] Settings settings(const char* activity = "") const;

 private:
  std::optional<std::string> trusted_;
};

// The options of the commands that write a file.
class WriteFlags {
 public:
  WriteFlags(CommandLine& line, bool has_filters);

  // After parsing.
  [[nodiscard]] Settings settings(const char* activity) const;
  [[nodiscard]] WriteOptions options() const;

 private:
  TrustOption trust_;
  std::optional<std::string> signing_;
  WriteOptions options_;
};

}  // namespace gcache::cli
