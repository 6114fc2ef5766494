#pragma once

#include <vector>

#include "bench/report.hpp"

namespace gcache::bench {

// One level of the memory hierarchy, which shows as a flat stretch of a latency curve.
struct Level {
  // The latency of a load that this level serves.
  Measurement cycles;
  // The level's capacity. It is taken as the working set at which the curve is half-way to the next
  // level, so that half of the loads miss. It is 0 for the last level.
  double bytes = 0;
};

// Returns the levels of the curve, fastest first. A noisy curve may give fewer levels than the GPU
// has, or none.
std::vector<Level> find_levels(const Curve& curve);

}  // namespace gcache::bench
