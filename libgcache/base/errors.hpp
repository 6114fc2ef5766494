#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "gcache/error.hpp"

namespace gcache {

// Bytes that are not what their format says, as opposed to a system call that failed: damage is
// healed by removal, which must not happen to a sound file on a flaky disk.
class Damage : public Error {
 public:
  using Error::Error;
};

inline std::string describe_errno(int code) { return std::generic_category().message(code); }

[[noreturn]] inline void throw_errno(const char* action, const std::string& thing) {
  const int code = errno;
  throw Error(std::string("cannot ") + action + " " + thing + ": " + describe_errno(code));
}

[[noreturn]] inline void throw_usage(const std::string& message) {
  throw Error(message, Error::Kind::usage);
}

}  // namespace gcache
