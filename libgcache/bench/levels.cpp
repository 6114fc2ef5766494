#include "bench/levels.hpp"

#include <cmath>

namespace gcache::bench {
namespace {

constexpr double flatness = 0.04;
constexpr std::size_t min_points = 4;
// A smaller step than this is no other level of cache: a TLB's reach, say.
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

// Searches downwards from the end of the slower stretch, so that a stray slow point lower down does
// not count.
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
