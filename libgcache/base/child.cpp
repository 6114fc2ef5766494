#include "base/child.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "base/signals.hpp"

namespace gcache {

namespace {
std::atomic<bool> children_are_hidden;
}

void hide_children() { children_are_hidden = true; }

// The intermediary shares the thread-local data of the thread that started it, including errno.
// That is safe because the thread is blocked until the write below, and no call after the write can
// fail.
int Child::intermediary(void* self) {
  auto& hidden = *static_cast<Child*>(self);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If SIGCHLD were ignored, the kernel would discard the child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = hidden.child_ = hidden.spawn_();
  // Close the inherited descriptors, which would keep the parent's pipes and locks alive.
  dup2(hidden.started_, 0);
  close_descriptors_from(1);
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
  auto [ours, theirs] = File::socket_pair("a new process");
  started_ = theirs.descriptor();
  const SignalBlocker held;
  awaited_ = clone(intermediary, stack_.data() + stack_.size(), CLONE_VM, this);
  if (awaited_ < 0) child_ = -errno;
  // With this end closed, the read below also returns if the intermediary is killed.
  theirs = File();
  char nothing = 0;
  if (awaited_ > 0) syscall(SYS_read, ours.descriptor(), &nothing, 1);
}

bool Child::has_ended() const {
  siginfo_t ended{};
  const auto id = static_cast<id_t>(awaited_);
  return waitid(P_PID, id, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || ended.si_pid != 0;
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
