// Applies a plan of cache modes to the compiles of a build or of a program. A plan must never fail
// the job, so each problem with it is a warning, and leaves the code as it was. The functions are
// thread-safe.
#pragma once

#include "compilers/command/command.hpp"
#include "compilers/nvrtc_task.hpp"
#include "ptx/apply.hpp"

namespace gcache {

// Reads a plan that many processes are going to read again. Throws Error.
ptx::Plan read_shared_plan(const std::string& file);

// These return the plan for nvcc and the one for the other compilers, or null if there is none or
// it has no rules. A process reads each once.
const ptx::Plan* plan_of_build();
const ptx::Plan* plan_of_program();

// If the command is nvcc's, has its steps apply the build's plan, and adds that to its request.
void add_plan(Command& command);
// Keeps one of the equal warnings that the passes for several architectures give about a plan.
void drop_repeated_warnings(Output& messages);

// Returns PTX with the program's plan applied, or std::nullopt if that changes nothing.
std::optional<std::string> with_plan(std::string_view ptx, const ptx::LineSource& with_lines = {});
// The same, for the input of a ptxas process. Triton and JAX drop what that prints, so a warning
// goes to `gcache run`.
std::optional<std::string> input_with_plan(const std::string& file);

// Applies the program's plan to the PTX and the cubin among the outputs of a hooked call to NVRTC.
void apply_plan(const NvrtcTask& task, std::vector<Output>& outputs);

}  // namespace gcache
