#pragma once

#include <optional>
#include <string>

#include "bench/report.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// Where a report goes, and in which formats.
class Outputs {
 public:
  // Declares --csv and --html.
  explicit Outputs(CommandLine& line);

  // Parses the command line, and refuses outputs that would spoil each other.
  void parse();
  // For an option that makes no report.
  void refuse_reports(const std::string& option) const;
  void write(const bench::Report& report) const;

 private:
  CommandLine& line_;
  std::optional<std::string> csv_;
  std::optional<std::string> html_;
  bool output_is_taken_ = false;
};

}  // namespace gcache::cli
