#pragma once

#include <vector>

#include "bench/report.hpp"

namespace gcache::bench {

// A flat stretch of a latency curve.
struct Level {
  Measurement cycles;
  // The working set at which the curve is half-way to the next level, so that half of the loads
  // miss. 0 for the last.
  double bytes = 0;
};

// The fastest first.
std::vector<Level> find_levels(const Curve& curve);

}  // namespace gcache::bench
