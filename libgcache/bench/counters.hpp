#pragma once

#include <memory>

#include "base/non_copyable.hpp"
#include "bench/harness.hpp"

namespace gcache::bench {

// Returns the path of the toolkit's CUPTI. Throws an Error that says how to get it, if there is
// none or gcache was built without it.
std::string find_cupti(const Settings& settings);

// Reads the GPU's performance counters through CUPTI's range profiler. CUPTI is loaded from the
// toolkit at run time. The harness must outlive the Profiler.
class Profiler : NonCopyable {
 public:
  // Throws an Error if the counters are unavailable, as when CUPTI or the permission to profile is
  // missing. The message says how to get what is missing.
  explicit Profiler(const Harness& harness);
  ~Profiler();

  // Runs the trial once for each pass that the counters need. Counters::requested_bytes is left at
  // 0 for the caller to fill in. Throws an Error if CUPTI fails.
  Counters measure(Trial& trial);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace gcache::bench
