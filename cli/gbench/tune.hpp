#pragma once

#include <string>
#include <vector>

#include "bench/tune/tuner.hpp"
#include "command_line.hpp"

namespace gcache::cli {

int run_tune(CommandLine& line);

struct TunedKernel {
  std::string file;
  std::string name;
  // Empty if none is written.
  std::string plan;
  // What else `gcache compile` needs for the same code.
  std::vector<std::string> compile_words;
};
// Only the fastest few variants get a line, unless `all`.
std::string to_text(const bench::Tuning& tuning, const TunedKernel& kernel, bool all);
std::string to_json(const bench::Tuning& tuning, const TunedKernel& kernel);

// What --list shows.
struct KernelOutline {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<std::string> variables;
  std::vector<MemoryAccess> accesses;
};
std::string to_text(const KernelOutline& outline);
std::string to_json(const KernelOutline& outline);

}  // namespace gcache::cli
