// The places where gcache keeps source text without being told to, which are closed to other users
// whatever the umask. One that its owner has given to a group stays as it is.
#pragma once

#include <string>

#include "base/file.hpp"

namespace gcache {

// These return an empty string if the environment names no such place.
std::string default_store_path();
std::string default_file_path();

// Returns whether a store that is created at `path` is for this user alone. That holds for the
// default store, and for one directly in a directory like /tmp.
bool is_private_store_path(const std::string& path);

// If `path` is the default store and belongs to this user, takes away the access of others. Makes
// no system call for any other path. A failure is ignored.
void close_default_store(const std::string& path);
// Does the same for `draft`, if the `path` that it is to replace is the default file.
void close_default_file(const std::string& path, const File& draft);

}  // namespace gcache
