// The inside of the hook library, which stands between a compiler and libc.
//
// A hook can run inside the host's allocator or after a fork, so nothing here allocates, locks or
// needs the C++ runtime, and errno is left as the real call set it. The hooks get their libc names
// from assembler labels: libc's headers declare those names differently from version to version,
// and some of them (the __xstat family) not at all any more.
#pragma once

#include <dlfcn.h>

#include <atomic>

#include "observe/hooks.hpp"

namespace gcache {

bool is_logging();
// Whether that goes to a log which a whole tree of processes shares.
bool is_logging_tree();
bool skips_byte_order_marks();

// Maps the shared log. False if it cannot.
bool begin_logging_tree(const char* path);
void stop_logging();
// From now on, a relative path may not mean what it means to gcache.
void note_change_of_folder();

// `name` is relative to the descriptor `folder`, or that is AT_FDCWD.
void note(Access access, int folder, const char* name, bool failed, const Stamp& stamp = {});
// Of something that is no path. Returns where the caller has to write `size` bytes, or null.
char* note_text(Access access, std::size_t size);

// Without being logged.
Stamp quiet_stamp_of(const char* path);
const char* quiet_getenv(const char* name);

// The function that `Hook` stands in for. Looking it up allocates only if it fails.
template <auto Hook>
decltype(Hook) next(const char* symbol) {
  static std::atomic<void*> found;
  if (found == nullptr) found = dlsym(RTLD_NEXT, symbol);
  return reinterpret_cast<decltype(Hook)>(found.load());
}

using Path = const char*;

}  // namespace gcache

// Defines the hook of `symbol`; its body can call `real`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists
#define HOOK(Result, name, symbol, parameters, ...)                                     \
  __attribute__((visibility("default"))) Result hook_##name parameters __asm__(symbol); \
  Result hook_##name parameters {                                                       \
    [[maybe_unused]] const auto real = [](auto... arguments) {                          \
      return next<&hook_##name>(symbol)(arguments...);                                  \
    };                                                                                  \
    __VA_ARGS__;                                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
