// Questions about other running processes, answered from /proc. Only processes that this user may
// inspect are seen, and only in this PID namespace.
#pragma once

#include <set>
#include <string>

namespace gcache {

// Returns the real paths of the files that some process has open for writing.
std::set<std::string> files_being_written();

// Returns whether another process was started with `text` in its environment.
bool is_in_some_environment(const std::string& text);

}  // namespace gcache
