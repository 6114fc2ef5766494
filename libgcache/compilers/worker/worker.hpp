// The code that the worker programs share, including their `main`. worker_process.hpp says what
// workers are for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compilers/worker_process.hpp"

namespace gcache {

// Decodes and runs the one task that the process receives. Each worker program defines this
// function. If it throws, the worker prints the message and exits with status 1, without a reply.
WorkerReply serve(std::string_view bytes);

// Loads one of the compiler's libraries, which is never unloaded, and returns its dlopen handle. A
// library that is loaded by plain dlopen instead counts as unobserved. Throws Error on failure.
void* load_compiler(const std::string& path);

// Stops the logging that gcache_observe_begin started. Returns why the log is incomplete, or an
// empty string if it is complete.
std::string end_observing();

}  // namespace gcache
