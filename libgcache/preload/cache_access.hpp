// Tells `gcache run` which files of the frameworks' caches this process uses; see
// frameworks/access_format.hpp. file_hooks.cpp calls these functions from libc's.
//
// They can run on any thread, in a signal handler, inside an allocator or after vfork. So they do
// not allocate or lock, make their system calls directly, and leave errno as it was.
#pragma once

#include <array>
#include <string_view>

#include "frameworks/access_format.hpp"

namespace gcache {

// Maps the log that the environment names. Returns false if there is none.
bool begin_watching();
bool is_watching();

// A path that the program is about to use. If it is the first to lie in a directory whose items
// have not been restored, the constructor waits for them.
class CachePath {
 public:
  // A relative `path` is relative to the descriptor `directory`, which may be AT_FDCWD.
  CachePath(int directory, const char* path);

  // These do nothing for a path outside the watched directories.
  void note(frameworks::FileAccess access) const;
  void note_opened(int descriptor, bool for_writing) const;

 private:
  // Empty if the path is not watched.
  std::string_view path_;
  std::array<char, 2048> buffer_;
};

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
