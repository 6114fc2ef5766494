#pragma once

namespace gcache {

// Does the work of `gcache --stage PROGRAM ARGS...`, which the hooks make nvcc run in place of a
// step, and returns the exit status. `args` starts with the program. If this throws, nvcc fails
// without an error in the source, and so is run again without gcache.
int launch_step(char** args);

// Returns whether this process was started in that way, given its first argument.
bool is_step(const char* first_argument);

}  // namespace gcache
