// The compiler launcher, which implements `gcache nvcc ...` and every other way of putting gcache
// in front of a compiler.
#pragma once

namespace gcache {

// Returns whether the null-terminated array `args`, which follows `gcache` on a command line, names
// a compiler and not one of gcache's commands.
bool is_launch(char** args);

// Runs the command in the null-terminated array `args` through the cache, and returns its exit
// status. If the cache cannot serve the command, the real compiler replaces this process, and gives
// its own messages and status. Throws Error only if that compiler cannot be executed. Like
// run_child, it is only for the main thread of the gcache command.
int launch(char** args);

}  // namespace gcache
