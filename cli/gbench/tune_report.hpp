// The formats of the results of `gbench tune` for one kernel.
#pragma once

#include <string>
#include <vector>

#include "base/table.hpp"
#include "bench/tune/tuner.hpp"

namespace gcache::cli {

// What a report needs to identify the kernel, and to show the command that applies its plan.
struct TunedKernel {
  std::string file;
  std::string name;
  // The path of the plan, or empty if none is written.
  std::string plan;
  // The other arguments that `gcache compile` needs to produce the same code.
  std::vector<std::string> compile_args;
  bool is_captured = false;
};

// The pieces that the report on a kernel shares with that on a program. figures_of has a row of
// headings, and one for each version of the kernel. `kernel` is its name in the source.
std::string signed_percent(double change);
std::string shell_word(const std::string& word);
Table figures_of(const bench::Tuning& tuning);
std::string describe_edit(const bench::SourceEdit& edit);
std::string edits_text(const bench::Tuning& tuning, const std::string& kernel);

// Reads what to_json wrote of a tuning, as far as bench::CaptureTuning needs it. Throws Error.
bench::Tuning read_tuning(const std::string& file);

// Lists only the few fastest single changes, unless `all` asks for every variant.
std::string to_text(const bench::Tuning& tuning, const TunedKernel& kernel, bool all);

std::string to_json(const bench::Tuning& tuning, const TunedKernel& kernel);

// A kernel's parameters, variables, loads and stores, as --list shows them.
struct KernelOutline {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<std::string> variables;
  std::vector<MemoryAccess> accesses;
};
std::string to_text(const KernelOutline& outline);
std::string to_json(const KernelOutline& outline);

}  // namespace gcache::cli
