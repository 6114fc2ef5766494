#pragma once

#include <atomic>
#include <ctime>

namespace gcache {

// The three moments at which pthread_atfork runs a handler.
enum class ForkMoment { before, in_parent, in_child };

// Keeps a `fork` in one thread from overlapping short critical sections in other threads. Any
// number of threads may be in a section at once.
//
// This is not a mutex, because a host program may fork while it holds locks that gcache knows
// nothing of, or even in a signal handler. Every wait gives up after about a second, so the two
// sides cannot deadlock. The class depends only on libc.
class ForkGate {
 public:
  // Starts a critical section, which lasts until leave(). Sections must not nest.
  void enter() {
    ++waiting_;
    const bool is_inside = wait_until([&] {
      ++inside_;
      if (forks_ == 0) return true;
      --inside_;
      return false;
    });
    if (!is_inside) ++inside_;
    --waiting_;
  }
  void leave() { --inside_; }

  // This and the next two functions are the handlers for pthread_atfork.
  void before_fork() {
    // Let waiting threads in first, or a program that forks continuously would starve them.
    wait_until([&] { return waiting_ <= 0; });
    ++forks_;
    wait_until([&] { return inside_ <= 0; });
  }
  void after_fork_in_parent() { --forks_; }
  // Returns true if the wait timed out, so that the fork happened inside another thread's section.
  bool after_fork_in_child() {
    forks_ = 0;
    const int waiting = waiting_.exchange(0);
    return inside_.exchange(0) > waiting;
  }

 private:
  template <class Condition>
  static bool wait_until(Condition holds) {
    constexpr int most_pauses = 10'000;
    constexpr timespec pause{0, 50'000};
    for (int pauses = 0; pauses < most_pauses; ++pauses) {
      if (holds()) return true;
      nanosleep(&pause, nullptr);
    }
    return false;
  }

  std::atomic<int> waiting_ = 0;
  std::atomic<int> inside_ = 0;
  std::atomic<int> forks_ = 0;
};

}  // namespace gcache
