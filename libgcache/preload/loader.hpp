// The preloaded library's queries to the dynamic loader. They are thread-safe and do not throw.
//
// That library is in every process under `gcache run`, so it needs only libc, does next to nothing
// at start-up, and does not allocate.
#pragma once

#include <array>
#include <climits>

namespace gcache {

using Dlsym = void* (*)(void*, const char*);
using Dlvsym = void* (*)(void*, const char*, const char*);
using PathBuffer = std::array<char, PATH_MAX>;

// These return the real dlsym and dlvsym: the next definitions after this library's hooks.
Dlsym real_dlsym();
Dlvsym real_dlvsym();

// Looks up a symbol with the real dlvsym or, if `version` is null, the real dlsym. Like the two
// functions below, it returns null if the symbol is not found.
void* look_up(void* handle, const char* name, const char* version);
// Looks up a symbol in the loaded file that contains `address`, and in that file's dependencies.
void* look_up_beside(const void* address, const char* name, const char* version);
// Looks up a symbol in each loaded file whose base name starts with `start`, and returns the first
// match.
void* look_up_in_files(const char* start, const char* name, const char* version);

// Returns the major version in the soname of the file that contains `address`, such as 13 for
// libnvrtc.so.13, or 0 if there is none.
long major_version_beside(const void* address);

// Returns whether the base name of `path` starts with `start`.
bool name_starts_with(const char* path, const char* start);
// Returns the path of `name` in the directory of the preloaded library.
PathBuffer beside_this_library(const char* name);

}  // namespace gcache
