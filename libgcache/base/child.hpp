#pragma once

#include <sys/types.h>

#include <cerrno>
#include <functional>
#include <optional>
#include <vector>

#include "base/file.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// Hides every later Child from the rest of the process: its exit raises no SIGCHLD, and wait(2)
// does not return it. Call this when gcache runs inside another program.
//
// Linux supports such hidden children, but exec turns one into an ordinary child. So the hidden
// child is an intermediary, which shares this process's memory, starts the real child, and then
// only waits for it.
void hide_children();

// Owns a child process. The destructor waits for the child to exit, and does not kill it. A Child
// is not thread-safe.
class Child : NonCopyable {
 public:
  // Calls `spawn`, which starts the process and returns its id, or a negated errno on failure.
  // `spawn` may run in the intermediary with all signals blocked, so it must not throw or allocate.
  // Throws Error if the socket to the intermediary cannot be created.
  explicit Child(std::function<pid_t()> spawn);
  ~Child() { wait(); }

  // Returns the child's process id, or a negated errno if it could not be started.
  [[nodiscard]] pid_t id() const { return child_; }
  // Returns whether the child has exited, without blocking or reaping it.
  [[nodiscard]] bool has_ended() const;
  // Waits for the child and returns its status, as waitpid gives it. Returns std::nullopt if the
  // child never started, or if other code in the process has already reaped it.
  std::optional<int> wait();

 private:
  static int intermediary(void* self);

  std::function<pid_t()> spawn_;
  std::vector<char> stack_;
  int started_ = -1;
  pid_t awaited_ = -1;
  pid_t child_ = -ECHILD;
  std::optional<int> status_;
};

}  // namespace gcache
