#pragma once

#include <csignal>

#include "base/file.hpp"

namespace gcache::cli {

// A signal does not say whether it was sent to this process or to its whole group. So an idle
// process in that group is asked whether it got the signal too. The kernel serves a group's newest
// member first, so it has by then.
class Witness {
 public:
  // The signals to ask about must be blocked. If no process can be started, it has seen none.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  [[nodiscard]] bool also_got(const siginfo_t& signal) const;

 private:
  [[nodiscard]] bool is_alive() const;

  pid_t process_ = -1;
  File socket_;
};

}  // namespace gcache::cli
