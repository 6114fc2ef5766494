#include "session/child.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <optional>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "session/signal_probe.hpp"
#include "session/stopping.hpp"

namespace gcache {
namespace {

// Returns only if the program cannot be executed, with the cause as an errno value.
int try_exec(const ExecArrays& arrays) {
  restore_signals();
  execvpe(*arrays.args(), arrays.args(), arrays.variables());
  return errno;
}

// Returns the exit status that a shell gives for a command that it cannot find or cannot execute.
int status_for(int cause) { return cause == ENOENT ? 127 : 126; }

std::string exec_error(const std::string& program, int cause) {
  return "cannot run " + program + ": " + describe_errno(cause);
}

// Unlike a pipe, this takes none of the descriptors that the program may need.
std::unique_ptr<int, void (*)(int*)> int_shared_with_child(const std::string& program) {
  void* memory =
      mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("start", program);
  return {static_cast<int*>(memory), [](int* mapped) { munmap(mapped, sizeof *mapped); }};
}

// Returns the signals to forward to the child: all except those that this process's own I/O raises.
sigset_t passed_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU}) sigdelset(&signals, signal);
  return signals;
}

// The signal state that this process inherited. A program that we start must get the same state.
struct InheritedSignals {
  sigset_t mask;
  sighandler_t on_child;
};
std::optional<InheritedSignals> inherited;

// The grace period after the child has exited. A second SIGTERM must not lose what the program has
// compiled, unless saving it is stuck.
constexpr unsigned seconds_to_finish = 2;

int wait_for(pid_t child, const sigset_t& signals) {
  // The signal probe starts after the child, so any signal to the group that reaches the probe also
  // reaches the child.
  const SignalProbe probe;
  for (;;) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    if (asks_to_stop(signal)) note_stop_signal(signal);
    if (signal == SIGCHLD) {
      // If this is PID 1 of a container, it also has to reap orphans.
      int status = 0;
      for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (ended != child) continue;
        if (!WIFSTOPPED(status)) return status;
        // The child has stopped. A shell's job control sees only this process, so we stop too.
        // Without a terminal we keep running, as nobody would continue us.
        if (File::try_open("/dev/tty", O_RDONLY)) raise_unblocked(SIGTSTP);
      }
    } else if (signal > 0 && !(probe.also_got(info) && getpgid(child) == getpgrp())) {
      if (info.si_code == SI_QUEUE) {
        sigqueue(child, signal, info.si_value);
      } else {
        kill(child, signal);
      }
    }
  }
}

}  // namespace

void restore_signals() {
  if (!inherited) return;
  std::signal(SIGCHLD, inherited->on_child);
  sigprocmask(SIG_SETMASK, &inherited->mask, nullptr);
}

void exec_program(const std::vector<std::string>& args, const Variables& variables,
                  Printer report_error) {
  const int cause = try_exec(ExecArrays(args, variables));
  report_error(exec_error(args[0], cause));
  _exit(status_for(cause));
}

int run_child(const std::vector<std::string>& args, const Variables& variables,
              Printer report_error, const File* out, const File* errors,
              const std::function<void(pid_t)>& on_start) {
  // Another thread may hold a lock of the allocator at the fork, and not every allocator frees its
  // locks in the child. So the child must not allocate, and leaves even its error message to us.
  const ExecArrays arrays(args, variables);
  const auto cause = int_shared_with_child(args[0]);
  const sigset_t signals = passed_signals();
  sigprocmask(SIG_BLOCK, &signals, &inherited.emplace().mask);
  // If SIGCHLD were ignored, the kernel would discard the child's exit status.
  inherited->on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw_errno("start", args[0]);
  if (child == 0) {
    // We cannot forward SIGKILL, so ask the kernel to kill the child when we die.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (out != nullptr) dup2(out->descriptor(), STDOUT_FILENO);
    if (errors != nullptr) dup2(errors->descriptor(), STDERR_FILENO);
    *cause = try_exec(arrays);
    _exit(status_for(*cause));
  }
  if (on_start) on_start(child);
  const int status = wait_for(child, signals);
  stop_when_asked(seconds_to_finish);
  if (*cause != 0) report_error(exec_error(args[0], *cause));
  return status;
}

int exit_like_child(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const int signal = WTERMSIG(status);
  // A core dump of this process would overwrite the child's.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  return die_by_signal(signal);
}

}  // namespace gcache
