// Applies a plan of cache modes to the compiles of a build or of a program. A plan must never fail
// the job, so each problem with it is a warning, and leaves the code as it was. The functions are
// thread-safe.
#pragma once

#include "compilers/command/command.hpp"
#include "compilers/nvrtc_task.hpp"
#include "ptx/apply.hpp"

namespace gcache {

// Reads a plan that many processes are going to read again. Throws Error. Plan::carveout becomes a
// rule for each kernel that the plan names, and stays only if it names none.
ptx::Plan read_shared_plan(const std::string& file);

// These return the plan for nvcc and the one for the other compilers, or null if there is none or
// it has no rules. A process reads each once.
const ptx::Plan* plan_of_build();
const ptx::Plan* plan_of_program();

// If the command is nvcc's, has its steps apply the build's plan, and adds that to its request.
void add_plan(Command& command);
// Keeps one of the equal warnings that the passes for several architectures give about a plan.
void drop_repeated_warnings(Output& messages);

// Returns PTX with the program's plan applied, or std::nullopt if that changes nothing. Its
// carve-outs are marked in the text, for the hook that loads the code; see ptx/carveouts.hpp.
std::optional<std::string> with_plan(std::string_view ptx, const ptx::LineSource& with_lines = {});
// The same, for the input of a ptxas process.
std::optional<std::string> input_with_plan(const std::string& file);

// Copies PTX that a plan could change to `gbench tune`, if that is running the program; see
// capture/ptx_log.hpp. Each place that calls with_plan calls this too.
void show_to_tuner(const char* origin, std::string_view ptx,
                   const std::vector<std::string>& ptxas_options = {}, std::string_view cubin = {});
bool is_being_tuned();

// Applies the program's plan to the PTX and the cubin among the outputs of a hooked call to NVRTC.
void apply_plan(const NvrtcTask& task, std::vector<Output>& outputs);

}  // namespace gcache
