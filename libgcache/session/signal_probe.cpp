#include "session/signal_probe.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace gcache {
namespace {

// Hides the name "gcache". Otherwise `pkill gcache` would reach the signal probe too, and we would
// mistake it for a signal to the group, which the program has already received.
void drop_name() {
  prctl(PR_SET_NAME, "signal witness");
  const int line = open("/proc/self/cmdline", O_RDONLY);
  std::array<char, 4096> piece{};
  std::size_t size = 0;
  for (ssize_t got = 0; (got = read(line, piece.data(), piece.size())) > 0;)
    size += static_cast<std::size_t>(got);
  close(line);
  std::memset(program_invocation_name, 0, size);
}

// This runs in a forked child of a process with threads, so it must not allocate.
[[noreturn]] void answer_questions(int socket) {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  dup2(socket, 0);
  close_descriptors_from(1);
  drop_name();
  siginfo_t asked{};
  while (recv(0, &asked, sizeof asked, 0) > 0) {
    sigemptyset(&signals);
    sigaddset(&signals, asked.si_signo);
    siginfo_t got{};
    const timespec now{};
    const bool is_same = sigtimedwait(&signals, &got, &now) > 0 && got.si_code == asked.si_code &&
                         got.si_pid == asked.si_pid;
    send(0, &is_same, sizeof is_same, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalProbe::SignalProbe() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = File(ends[0], "the socket to the signal probe");
  const File theirs(ends[1], "the signal probe's socket");
  process_ = fork();
  if (process_ == 0) {
    close(ends[0]);
    answer_questions(ends[1]);
  }
}

SignalProbe::~SignalProbe() {
  if (!is_alive()) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool SignalProbe::is_alive() const {
  return process_ > 0 && waitpid(process_, nullptr, WNOHANG) == 0;
}

bool SignalProbe::also_got(const siginfo_t& signal) const {
  if (!is_alive()) return false;
  // A SIGSTOP to the group stops the probe too, and the SIGCONT may have been sent only to this
  // process.
  kill(process_, SIGCONT);
  bool is_same = false;
  return send(socket_.descriptor(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         recv(socket_.descriptor(), &is_same, sizeof is_same, 0) > 0 && is_same;
}

}  // namespace gcache
