// Sums up the traces of one run of a program. It makes no GPU calls.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/recording.hpp"

namespace gcache::bench {

// The launch that stands for all of a kernel's.
struct TypicalLaunch {
  capture::Dimensions dimensions{};
  // As in capture::Wanted.
  std::uint64_t skipped = 0;
  std::uint64_t nanoseconds = 0;
};

struct KernelProfile {
  std::string symbol;
  std::uint64_t launches = 0;
  double seconds = 0;
  // Its part of the time of all kernels, from 0 to 1.
  double share = 0;
  // This is std::nullopt if the kernel ran only in graphs.
  std::optional<TypicalLaunch> typical;
};

struct Profile {
  // The longest total time comes first.
  std::vector<KernelProfile> kernels;
  // The time during which a kernel was running, summed over processes and GPUs. Kernels that
  // overlap on several streams count once.
  double seconds = 0;
  // See capture::Trace::is_complete.
  bool is_complete = true;

  // Returns the total time of the kernel, or 0 if it never ran.
  [[nodiscard]] double seconds_of(const std::string& symbol) const;
};

// A kernel's typical launch has the grid and block that took the most time, and about the duration
// below which half of that time was spent. The earliest such launch is taken, because another run
// is most likely to have it too. The very first is passed over, as it finds the caches cold.
Profile profile_of(std::vector<capture::Trace> traces);

}  // namespace gcache::bench
