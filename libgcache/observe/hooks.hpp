// What the hook library offers, and the log that it writes. The log is read by the same build of
// gcache on the same machine, so its layout is no format.
#pragma once

#include <atomic>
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

  // The rest are only in the log of a tree of processes. A program announces itself with the first.
  program,       // the file that was executed
  interpreter,   // of that file, if it is a script
  word,          // one of its command line
  program_path,  // its PATH
  library_path,  // its LD_LIBRARY_PATH
  library,       // one that it has loaded
  served,        // gcache has done its work
  spared,        // a file that it meant to remove
  launch,        // an attempt to start a program
  failed_launch,

};

// Followed by `name_size` bytes: a path, a variable's name, or the words for an escape.
struct AccessRecord {
  Access access = Access::escape;
  std::int32_t error = 0;  // errno, if the call failed
  std::uint64_t name_size = 0;
  std::int64_t time = 0;  // by the clock that dates files
  Stamp stamp = {};       // its mode is 0 if the call gave none
  std::int64_t process = 0;
};

// A program that gets the hooks preloaded, and the path of a log in this variable, is logged from
// start to end, with all that it starts.
constexpr const char* observe_variable = "GCACHE_OBSERVE";
// For nvcc. With this set, the files that show what went into the code are not removed, and a ptxas
// first starts the program in the second variable, under the third name, to use this folder.
constexpr const char* stage_folder_variable = "GCACHE_STAGE_FOLDER";
constexpr const char* stage_server_variable = "GCACHE_STAGE_SERVER";
constexpr const char* stage_server_name = "gcache stage";

// Such a log is a file of this size, mostly a hole. Records follow its head.
constexpr std::uint64_t tree_log_bytes = 256 << 20;
struct TreeLogHead {
  std::atomic<std::uint64_t> size;  // of the records, also of those that found no room
  Stamp working_folder;
};

}  // namespace gcache

extern "C" {

// Logs the calls of all threads to the descriptor `log`. With `skip_byte_order_marks`, a file that
// is opened by fopen and starts with UTF-8's mark is read from after it.
__attribute__((visibility("default"))) void gcache_observe_begin(int log,
                                                                 bool skip_byte_order_marks);
// False if some call could not be logged.
__attribute__((visibility("default"))) bool gcache_observe_end();
}
