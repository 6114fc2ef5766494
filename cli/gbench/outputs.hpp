#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/report.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// Throws an Error unless a plan or a report can be written under `name`, the value of `option`,
// without overwriting a source or one of `inputs`.
void check_output_name(const char* option, const std::string& name,
                       const std::vector<std::string>& inputs, bool json);

// Decides where a gbench report goes, and in which formats.
class Outputs {
 public:
  // Declares --csv and --html. `line` must outlive this object.
  explicit Outputs(CommandLine& line);

  // Use this instead of CommandLine::parse. It also throws a usage error if two formats would go to
  // the same place, or if an output is named like a source or a JSON report.
  void parse();

  // Throws a usage error if --csv or --html was given. `option` is the option that makes the
  // command produce no report, such as "--list".
  void refuse_reports(const std::string& option) const;

  // Writes the report in every requested format. It also prints it as text, unless another format
  // goes to standard output.
  void write(const bench::Report& report) const;

 private:
  CommandLine& line_;
  std::optional<std::string> csv_;
  std::optional<std::string> html_;
  bool output_is_taken_ = false;
};

}  // namespace gcache::cli
