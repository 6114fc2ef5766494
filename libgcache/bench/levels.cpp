#include "bench/levels.hpp"

#include <cmath>

namespace gcache::bench {
namespace {

// A stretch is flat if at least min_points points lie within this fraction of its first one.
constexpr double flatness = 0.04;
constexpr std::size_t min_points = 4;
// A new level must be slower than the last by this factor. A smaller step has another cause, such
// as outgrowing the reach of a TLB.
constexpr double min_step = 1.18;

struct Stretch {
  std::vector<double> cycles;
  std::size_t last = 0;
};

std::vector<Stretch> flat_stretches(const std::vector<CurvePoint>& points) {
  std::vector<Stretch> stretches;
  for (std::size_t first = 0; first < points.size();) {
    std::vector<double> run;
    const double start = points[first].cycles;
    for (std::size_t i = first;
         i < points.size() && std::abs(points[i].cycles - start) <= flatness * start; ++i) {
      run.push_back(points[i].cycles);
    }
    if (run.size() < min_points) {
      ++first;
      continue;
    }
    first += run.size();
    if (stretches.empty() || median_of(run) > min_step * median_of(stretches.back().cycles)) {
      stretches.emplace_back();
    }
    stretches.back().cycles.insert(stretches.back().cycles.end(), run.begin(), run.end());
    stretches.back().last = first - 1;
  }
  return stretches;
}

// Returns the working set at which the curve crosses `cycles`. It searches downwards from the end
// of the slower stretch, so that a stray slow point at a smaller size is ignored.
double crossing(const std::vector<CurvePoint>& points, std::size_t from, double cycles) {
  std::size_t above = from;
  while (above > 1 && points[above - 1].cycles >= cycles) --above;
  const CurvePoint& low = points[above - 1];
  const CurvePoint& high = points[above];
  return static_cast<double>(low.bytes) + static_cast<double>(high.bytes - low.bytes) *
                                              (cycles - low.cycles) / (high.cycles - low.cycles);
}

}  // namespace

std::vector<Level> find_levels(const Curve& curve) {
  std::vector<Level> levels;
  for (const Stretch& stretch : flat_stretches(curve.points)) {
    const Measurement cycles = summarize(stretch.cycles);
    if (!levels.empty()) {
      const double half_way = (levels.back().cycles.median + cycles.median) / 2;
      levels.back().bytes = crossing(curve.points, stretch.last, half_way);
    }
    levels.push_back({cycles});
  }
  return levels;
}

}  // namespace gcache::bench
