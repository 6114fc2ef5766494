#pragma once

#include <memory>

#include "bench/rig.hpp"

namespace gcache::bench {

// Reads the GPU's counters through CUPTI's range profiler, which it loads from the toolkit.
class Profiler {
 public:
  // Throws an Error that says what is missing and how to get it.
  explicit Profiler(const Rig& rig);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  // Runs the trial once for each pass that the counters need. Leaves requested_bytes 0.
  Counters measure(Trial& trial);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace gcache::bench
