// What the preloaded library asks of the dynamic loader.
//
// Every process under `gcache run` has that library in it, so it needs only libc, does next to
// nothing at start-up, and does not allocate.
#pragma once

#include <array>
#include <climits>

namespace gcache {

using Dlsym = void* (*)(void*, const char*);
using Dlvsym = void* (*)(void*, const char*, const char*);
using PathBuffer = std::array<char, PATH_MAX>;

// Those that follow this library's own.
Dlsym real_dlsym();
Dlvsym real_dlvsym();

// By dlsym if `version` is null.
void* look_up(void* handle, const char* name, const char* version);
// In the loaded file that holds `address`, and in what that was loaded with.
void* look_up_beside(const void* address, const char* name, const char* version);
// In the first loaded file whose name starts with `start` and that has it.
void* look_up_in_files(const char* start, const char* name, const char* version);

// Whether the last part of `path` starts with `start`.
bool is_called(const char* path, const char* start);
PathBuffer beside_this_library(const char* name);

}  // namespace gcache
