#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// How long to wait for a writer that makes no progress. std::nullopt means to wait for ever.
using Timeout = std::optional<std::chrono::milliseconds>;

// Returns a unique path beside `target`, for the temporary file that is to replace it.
std::string temp_path_for(const std::string& target);

// Makes the writers of one file take turns, so that each can safely read it, merge and write it
// back. The lock is held from construction to destruction. Most code should use it through
// AtomicFile.
//
// The lock is a file beside the target, held with `flock`. It names the holder's temporary file, so
// the next writer can see whether that is growing, and can remove it if the holder has died. On a
// file system without locks, the existence of the lock file is the lock, and a holder that makes no
// progress for ten seconds is presumed dead. A wrong guess cannot corrupt the target: the holder
// loses its temporary file, and so fails.
class WritersLock : NonCopyable {
 public:
  // Waits for the lock. Throws Error if the lock file cannot be created, or if the holder makes no
  // progress for `timeout`. `shown` is the target's name in messages.
  WritersLock(const std::string& target, const std::string& shown, Timeout timeout);
  ~WritersLock();

  // The path at which the holder has to create its temporary file.
  [[nodiscard]] const std::string& temp_path() const { return temp_path_; }
  // Tells waiting writers that the holder is alive. Call it during a long step in which the
  // temporary file does not grow.
  void show_progress() const;

 private:
  [[nodiscard]] std::string temp_path_of(const File& other) const;
  [[nodiscard]] bool is_current(const File& lock) const;

  std::string path_;
  std::string temp_path_;
  File file_;
};

}  // namespace gcache
