#pragma once

#include <set>

#include "compilers/nvcc/outputs.hpp"
#include "compilers/nvcc/stages.hpp"
#include "observe/programs.hpp"

namespace gcache {

// What is known of a run of nvcc that succeeded.
struct NvccRun {
  std::vector<Program> programs;
  // Less all that concerns the files that it wrote.
  TreeNeeds needs;
  std::vector<Stage> stages;
  // As nvcc wrote them, with all paths.
  std::vector<Output> outputs;

  // The texts of the intermediate files of these kinds, which show what went into the outputs.
  std::vector<std::string> preprocessed;
  std::vector<std::string> ptx;
  std::vector<std::string> module_ids;
};

// `streams` are its standard output and error. All under `scratch` is its own. Throws Uncacheable.
NvccRun examine_run(Tree tree, std::vector<Output> streams, const NvccOutputs& outputs,
                    const std::string& scratch);

// Throws Uncacheable.
std::vector<Input> inputs_of(const NvccRun& run, const NvccCommand& command,
                             const NvccOutputs& outputs, const Request& request, const Roots& roots,
                             DigestMemo& memo);

}  // namespace gcache
