// The form of `gbench tune` that takes a whole program, and the formats of its results.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/table.hpp"
#include "bench/program/program_tuner.hpp"
#include "command_line.hpp"

namespace gcache::cli {

struct TunedProgram {
  std::vector<std::string> args;
  // The path of the plan, or empty if none is written.
  std::string plan;
  // The options of the same names.
  bool list = false;
  bool all = false;
};

// The options that only a program takes. The constructor declares them, and the object must stay in
// place until CommandLine::parse has run.
class ProgramOptions {
 public:
  explicit ProgramOptions(CommandLine& line);

  // Throws a usage error if any of them was given.
  static void refuse(const CommandLine& line);

  // Tunes the program and reports. Of `launch`, only the tolerance, the timeout and `warm` count.
  int run(const CommandLine& line, TunedProgram program, const std::vector<std::string>& kernels,
          const bench::LaunchSetup& launch, const bench::Options& options);

 private:
  bench::ProgramSetup setup_;
  std::optional<std::string> report_;
  std::optional<std::string> captures_;
  std::optional<std::string> capture_limit_;
  bool any_output_ = false;
};

std::string to_text(const bench::ProgramTuning& tuning, const TunedProgram& program);
std::string to_json(const bench::ProgramTuning& tuning, const TunedProgram& program);
// Returns a self-contained page.
std::string to_html(const bench::ProgramTuning& tuning, const TunedProgram& program);

// The sentences and cells that the text and the page share.
std::string command_of(const TunedProgram& program);
std::vector<std::string> profile_headings();
std::vector<std::string> profile_cells(const bench::ProgramKernel& kernel);
std::string gains_of(const bench::ProgramKernel& kernel);
std::string conclusion_of(const bench::ProgramTuning& tuning);

}  // namespace gcache::cli
