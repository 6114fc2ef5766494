#include "base/child.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "base/signals.hpp"

namespace gcache {

namespace {
std::atomic<bool> children_are_hidden;
}

void hide_children() { children_are_hidden = true; }

// It has the thread-local data of the thread that started it, errno among them. That thread stands
// still until the write, and no call after that can fail.
int Child::go_between(void* self) {
  auto& hidden = *static_cast<Child*>(self);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // While it is ignored, a child leaves no status.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = hidden.child_ = hidden.spawn_();
  // Its copies of the descriptors would keep this process's pipes and locks alive.
  dup2(hidden.started_, 0);
  closefrom(1);
  syscall(SYS_write, 0, "", 1);
  int status = 0;
  if (child > 0 && syscall(SYS_wait4, child, &status, 0, nullptr) == child) hidden.status_ = status;
  return 0;
}

Child::Child(std::function<pid_t()> spawn) : spawn_(std::move(spawn)) {
  if (!children_are_hidden) {
    awaited_ = child_ = spawn_();
    return;
  }
  stack_.resize(64 << 10);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    child_ = -errno;
    return;
  }
  const File ours(ends[0], "a pipe");
  started_ = ends[1];
  const SignalsHeld held;
  awaited_ = clone(go_between, stack_.data() + stack_.size(), CLONE_VM, this);
  if (awaited_ < 0) child_ = -errno;
  syscall(SYS_close, ends[1]);
  char nothing = 0;
  syscall(SYS_read, ends[0], &nothing, 1);
}

std::optional<int> Child::wait() {
  int status = 0;
  pid_t ended = 0;
  while (awaited_ > 0 && (ended = waitpid(awaited_, &status, __WALL)) < 0 && errno == EINTR)
    continue;
  if (ended == child_) status_ = status;
  awaited_ = -1;
  return status_;
}

}  // namespace gcache
