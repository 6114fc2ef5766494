// Tells `gcache run` which files of the frameworks' caches this process uses; see
// frameworks/access_format.hpp. file_hooks.cpp calls these functions from libc's.
//
// They can run on any thread, in a signal handler, inside an allocator or after vfork. So they do
// not allocate or lock, make their system calls directly, and leave errno as it was.
#pragma once

#include <string_view>

#include "frameworks/access_format.hpp"

namespace gcache {

// Maps the log that the environment names. Returns false if there is none.
bool begin_watching(int argument_count, char** arguments);
bool is_watching();

// A call of the program's that has taken a path.
struct PathCall {
  // `write` stands for any way of opening the file for writing.
  frameworks::FileAccess access = {};
  // A relative `path` is relative to this descriptor, which may be AT_FDCWD.
  int directory = -1;
  const char* path = nullptr;
  bool has_succeeded = false;
  // The descriptor that the call has returned, if any.
  int opened = -1;
};

// Call this after the call, when the kernel has checked the pointer. If the path is the first to
// lie in a directory whose items have not been restored, this waits for them and returns true. A
// call that has failed is then worth making again.
bool note_call(const PathCall& call);

// Watches the directory that a variable names, if it is one of the frameworks'.
void note_variable(std::string_view name, const char* value);

// Lives while `descriptor` is being closed. A file counts as finished only after that, as closing a
// stream still writes to it.
class Closing {
 public:
  explicit Closing(int descriptor);
  Closing(const Closing&) = delete;
  Closing& operator=(const Closing&) = delete;
  ~Closing();

 private:
  // Its mode is 0 unless this is the process's last descriptor of a watched file that it writes.
  Stamp file_;
};

// Call this in the child of a fork, which may go on writing its parent's files.
void note_fork();
void note_exit(int status);

}  // namespace gcache
