#pragma once

#include <sys/types.h>

#include <cerrno>
#include <functional>
#include <optional>
#include <vector>

#include "base/file.hpp"

namespace gcache {

// For a process that is not gcache's own. From now on the rest of it does not notice a Child: that
// brings no SIGCHLD, and `wait` does not return it. Linux has such children, but exec makes an
// ordinary one of them. So the real child is that of a go-between, which shares this process's
// memory and does nothing but wait.
void hide_children();

class Child {
 public:
  // `spawn` may run in the go-between, with all signals blocked, and must not throw or allocate. It
  // returns the child's id, or an errno negated.
  explicit Child(std::function<pid_t()> spawn);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { wait(); }

  // What `spawn` returned.
  [[nodiscard]] pid_t id() const { return child_; }
  // Returns the status, as waitpid gives it. Nothing if somebody else has taken that.
  std::optional<int> wait();

 private:
  static int go_between(void* self);

  std::function<pid_t()> spawn_;
  std::vector<char> stack_;
  int started_ = -1;
  pid_t awaited_ = -1;
  pid_t child_ = -ECHILD;
  std::optional<int> status_;
};

}  // namespace gcache
