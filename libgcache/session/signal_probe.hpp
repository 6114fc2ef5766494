#pragma once

#include <csignal>

#include "base/file.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// Finds out whether a signal was sent to this process alone or to its whole process group, which
// siginfo_t does not say. run_child needs to know so that the program does not get a signal twice.
//
// The probe is an idle child process in the same group, which we ask whether it got the signal too.
// The kernel signals the newest member of a group first, so the probe has the signal by the time we
// ask. Not thread-safe.
class SignalProbe : NonCopyable {
 public:
  // Starts the probe, which the destructor kills. The caller must already have blocked the signals
  // that it will ask about. If no process can be started, also_got always returns false.
  SignalProbe();
  ~SignalProbe();

  // Returns whether the probe has received the same signal from the same sender. Asking consumes
  // the probe's pending signal.
  [[nodiscard]] bool also_got(const siginfo_t& signal) const;

 private:
  [[nodiscard]] bool is_alive() const;

  pid_t process_ = -1;
  File socket_;
};

}  // namespace gcache
