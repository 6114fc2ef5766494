// Tells `gcache why` how a path got into the result of a driver, and what to do about it.
#pragma once

#include "compilers/command/trace.hpp"

namespace gcache {

// Returns the attachment that says how a path that `dependencies` pins got into the outputs, or
// none if no path is pinned or the way is unknown.
std::vector<Attachment> path_origin_of(const Trace& trace, const Command& command,
                                       const std::vector<Dependency>& dependencies);

// These implement the functions of Compilation with the same names.
std::string cure_for(const Command& command, const Dependency& changed, const Entry& entry);
std::string cure_for_move(const Command& command);

}  // namespace gcache
