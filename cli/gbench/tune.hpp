// The `gbench tune` command, and the formats of its results.
#pragma once

#include <string>
#include <vector>

#include "bench/tune/tuner.hpp"
#include "command_line.hpp"

namespace gcache::cli {

// Runs the command; see Subcommand::run.
int run_tune(CommandLine& line);

// What a report needs to identify the kernel, and to show the command that applies its plan.
struct TunedKernel {
  std::string file;
  std::string name;
  // The path of the plan, or empty if none is written.
  std::string plan;
  // The other arguments that `gcache compile` needs to produce the same code.
  std::vector<std::string> compile_args;
};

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
