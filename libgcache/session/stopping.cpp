#include "session/stopping.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string_view>
#include <tuple>

namespace gcache {
namespace {

constexpr std::array stop_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

std::atomic<int> latest_stop_signal;
std::atomic<unsigned> grace;
std::atomic<bool> is_counting_down;

void unblock(int signal, sigset_t* before = nullptr) {
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, signal);
  sigprocmask(SIG_UNBLOCK, &own, before);
}

void on_grace_over(int /*alarm*/) {
  if (!is_counting_down) return;
  constexpr std::string_view warning = "gcache: warning: stopped before the cache was written\n";
  std::ignore = write(STDERR_FILENO, warning.data(), warning.size());
  _exit(die_by_signal(latest_stop_signal));
}

void on_stop_signal(int signal) {
  latest_stop_signal = signal;
  if (grace == 0) _exit(die_by_signal(signal));
  if (!is_counting_down.exchange(true)) alarm(grace);
}

}  // namespace

bool asks_to_stop(int signal) {
  return std::ranges::find(stop_signals, signal) != stop_signals.end();
}

void stop_when_asked(unsigned grace_seconds) {
  grace = grace_seconds;
  if (grace_seconds > 0) {
    std::signal(SIGALRM, on_grace_over);
    unblock(SIGALRM);
  }
  for (const int signal : stop_signals) {
    // Leave an ignored signal alone, as under nohup, so that a child inherits it as ignored too.
    struct sigaction present = {};
    if (sigaction(signal, nullptr, &present) != 0 || present.sa_handler == SIG_IGN) continue;
    std::signal(signal, on_stop_signal);
    if (grace_seconds > 0) unblock(signal);
  }
}

int stop_signal() { return latest_stop_signal; }

void note_stop_signal(int signal) { latest_stop_signal = signal; }

int die_by_signal(int signal) {
  std::signal(signal, SIG_DFL);
  raise_unblocked(signal);
  return 128 + signal;  // reached in PID 1 of a container, which cannot kill itself that way
}

void raise_unblocked(int signal) {
  sigset_t before;
  raise(signal);
  unblock(signal, &before);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace gcache
