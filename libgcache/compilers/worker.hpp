// What the processes that run a compiler library for gcache have in common. A worker is linked
// against the hooks, and keeps the compiler's crashes, memory and file calls out of the program
// that asked.
#pragma once

#include <string>
#include <string_view>

namespace gcache {

// Each worker defines this. It turns the one message that the process gets into its reply.
std::string serve(std::string_view order);

// Loads a part of the compiler, for good.
void* load_compiler(const std::string& path);

// Ends what gcache_observe_begin began. Returns why the log is not the whole story, or nothing.
std::string end_observing();

}  // namespace gcache
