// What the hook library offers, and the log that it writes. The log is read by the same build of
// gcache on the same machine, so its layout is no format.
#pragma once

#include <cstdint>

#include "base/stamp.hpp"

namespace gcache {

enum class Access : std::uint32_t {
  read,       // opened for reading
  probe,      // stat or access
  link,       // lstat or readlink
  real_path,  // realpath
  listing,    // opendir
  variable,   // getenv
  write,      // created, changed or removed
  escape,     // anything after which the log is not the whole story
};

// Followed by `name_size` bytes: a path, a variable's name, or the words for an escape.
struct AccessRecord {
  Access access = Access::escape;
  std::int32_t error = 0;  // errno, if the call failed
  std::uint64_t name_size = 0;
  std::int64_t time = 0;  // by the clock that dates files
  Stamp stamp;            // its mode is 0 if the call gave none
};

// A program that gets the hooks preloaded, and the log's descriptor in this variable, is logged
// from start to end. If nothing was lost, its last record is of a variable with the second name.
constexpr const char* observe_variable = "GCACHE_OBSERVE";
constexpr const char* observe_end_mark = "=the end";

}  // namespace gcache

extern "C" {

// Logs the calls of all threads to the descriptor `log`. With `skip_byte_order_marks`, a file that
// is opened by fopen and starts with UTF-8's mark is read from after it.
__attribute__((visibility("default"))) void gcache_observe_begin(int log,
                                                                 bool skip_byte_order_marks);
// False if some call could not be logged.
__attribute__((visibility("default"))) bool gcache_observe_end();
}
