// nvcc makes symbol names from a module id: a hash of the source's path, and then the name of an
// external definition. If it needs the id before it has met one, it uses a hash of the source's
// date and its own process id instead. Two relocatable objects with one id do not link together.
#pragma once

#include "compilers/command/trace.hpp"

namespace gcache {

bool ends_in_process_id(std::string_view id);

// Returns whether the outputs could be linked together with those of an equal compile elsewhere,
// if only their module ids differed. It is false for an object that defines an ordinary external
// symbol, which the two would both define.
bool needs_unique_module_id(const Trace& trace);

}  // namespace gcache
