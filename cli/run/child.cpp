#include "run/child.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "run/witness.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

// As a shell has them.
constexpr int cannot_run = 126;
constexpr int not_found = 127;

// All but those that this process's own writes raise.
sigset_t passed_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU}) sigdelset(&signals, signal);
  return signals;
}

void raise_unblocked(int signal) {
  sigset_t own;
  sigset_t before;
  sigemptyset(&own);
  sigaddset(&own, signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &own, &before);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

[[noreturn]] void become(const std::vector<std::string>& words, const Variables& variables) {
  // SIGKILL cannot be passed on.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<const char*> pointers = c_strings(words);
  pointers.push_back(nullptr);
  execvp(pointers[0], const_cast<char* const*>(pointers.data()));
  const int cause = errno;
  print_error("cannot run " + words[0] + ": " + describe_errno(cause));
  _exit(cause == ENOENT ? not_found : cannot_run);
}

}  // namespace

int run_child(const std::vector<std::string>& words, const Variables& variables, const File* out,
              const File* errors) {
  const sigset_t signals = passed_signals();
  sigset_t inherited;
  sigprocmask(SIG_BLOCK, &signals, &inherited);
  // While SIGCHLD is ignored, a child leaves no status.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw_errno("start", words[0]);
  if (child == 0) {
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &inherited, nullptr);
    if (out != nullptr) dup2(out->descriptor(), STDOUT_FILENO);
    if (errors != nullptr) dup2(errors->descriptor(), STDERR_FILENO);
    become(words, variables);
  }
  // Younger than the child, so that it gets no signal of the group that the child does not.
  const Witness witness;
  for (;;) {
    siginfo_t info{};
    const int signal = sigwaitinfo(&signals, &info);
    if (signal == SIGCHLD) {
      // As the first process of a container, this one also gets the orphans.
      int status = 0;
      for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (ended != child) continue;
        if (!WIFSTOPPED(status)) return status;
        // A shell watches only this process. Elsewhere, nobody would continue it.
        if (File::try_open("/dev/tty", O_RDONLY)) raise_unblocked(SIGTSTP);
      }
    } else if (signal > 0 && !(witness.also_got(info) && getpgid(child) == getpgrp())) {
      if (info.si_code == SI_QUEUE) {
        sigqueue(child, signal, info.si_value);
      } else {
        kill(child, signal);
      }
    }
  }
}

int end_like(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const int signal = WTERMSIG(status);
  // A core of this process would overwrite the child's.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  raise_unblocked(signal);
  return 128 + signal;  // the first process of a container cannot end itself that way
}

}  // namespace gcache::cli
