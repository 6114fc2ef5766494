// Operations on a directory with all its contents. They follow no symbolic link, and leave other
// file systems alone.
#pragma once

#include <cstdint>
#include <string>

namespace gcache {

// Removes a directory and its contents as far as possible.
void remove_tree(const std::string& directory);

// Returns the latest modification time in a directory, in nanoseconds since the epoch.
std::int64_t latest_change_in(const std::string& directory);

}  // namespace gcache
