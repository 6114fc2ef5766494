#pragma once

#include "compilers/command/observed_run.hpp"

namespace gcache {

// Returns the Launcher of the gcache command, which runs a compiler as run_child does and serves
// stages from the process's cache.
Launcher foreground_launcher();

}  // namespace gcache
