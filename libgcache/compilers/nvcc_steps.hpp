// Caches the steps that nvcc runs after preprocessing: cudafe++, cicc and ptxas for each
// architecture, and the host compiler. See command/stage.hpp.
#pragma once

#include "compilers/command/observed_run.hpp"
#include "ptx/plan.hpp"

namespace gcache {

// A step adds a line that starts so to the compile's messages for a rule that it has skipped.
constexpr const char* plan_warning_start = "gcache: warning: ";

// Runs or restores one step, in the process that nvcc has started in its place. `step` has the
// arguments that nvcc gave it, `context` is the value of stage_variable, and `outer` is the log of
// the compile. Throws Error if the step could be neither run nor restored.
// `plan` is the one in GCACHE_MODES, or null. It is applied to the PTX that cicc writes.
Ending serve_nvcc_step(const Invocation& step, std::string_view context, const TreeLog& outer,
                       Launcher launcher, const ptx::Plan* plan);

}  // namespace gcache
