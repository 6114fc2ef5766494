// The internal subclasses of Error, and helpers that throw. Wherever a comment says that a function
// throws Error for a failed system call, that may be a ResourceError.
#pragma once

#include <cerrno>
#include <new>
#include <string>
#include <system_error>

#include "gcache/error.hpp"

namespace gcache {

// Thrown for bytes that violate their format, and never for a system call that failed. The
// distinction matters because a corrupt entry is discarded, which must not happen to an intact file
// on a flaky disk.
struct Corruption : Error {
  using Error::Error;
};

// Thrown for a lack of processes, descriptors or memory, or for a write past the limit on file
// size. The same work might succeed without gcache.
struct ResourceError : Error {
  using Error::Error;
};

inline bool is_resource_error(int code) {
  return code == EMFILE || code == ENFILE || code == ENOMEM || code == EAGAIN || code == EFBIG;
}

inline std::string describe_errno(int code) { return std::generic_category().message(code); }

// Returns the message to show for `error`. This is what(), except for std::bad_alloc, whose what()
// is only a class name.
inline const char* describe(const std::exception& error) noexcept {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "gcache ran out of memory"
                                                                : error.what();
}

// Throws "cannot <action> <thing>: <description of errno>", as a ResourceError if errno calls for
// one and as an Error otherwise.
[[noreturn]] inline void throw_errno(const char* action, const std::string& thing) {
  const int code = errno;
  const std::string message =
      std::string("cannot ") + action + " " + thing + ": " + describe_errno(code);
  if (is_resource_error(code)) throw ResourceError(message);
  throw Error(message);
}

// Throws an Error for a mistake in the user's arguments or settings.
[[noreturn]] inline void throw_usage(const std::string& message) {
  throw Error(message, Error::Kind::usage);
}

}  // namespace gcache
