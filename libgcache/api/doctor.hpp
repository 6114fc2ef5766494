// Checks whether gcache can work on this machine, for `gcache doctor`.
#pragma once

#include <functional>
#include <string>

#include "gcache/gcache.hpp"

namespace gcache {

struct Finding {
  std::string subject = {};
  std::string text = {};
  // A note needs no action, but may explain a surprise. A problem comes with its cure in `text`.
  enum class Verdict { ok, note, problem } verdict = Verdict::ok;
};

// Passes each finding to `report` as soon as it is known. Trial compiles use a temporary store, so
// the user's entries and counters stay as they are. One small object is written to the remote,
// unless that is read-only. It has to run inside the gcache command.
void examine_machine(const Settings& settings, const std::function<void(const Finding&)>& report);

}  // namespace gcache
