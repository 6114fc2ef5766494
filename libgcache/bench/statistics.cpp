#include "bench/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace gcache::bench {
namespace {

// For a normal distribution, this factor converts the median absolute deviation into the standard
// deviation.
constexpr double deviation_scale = 1.4826;

}  // namespace

double mean_of(const std::vector<double>& samples) {
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

Measurement summarize(const std::vector<double>& samples) {
  const double median = median_of(samples);
  std::vector<double> deviations = samples;
  for (double& deviation : deviations) deviation = std::abs(deviation - median);
  return {median, deviation_scale * median_of(std::move(deviations)) / median};
}

const char* name_of(Verdict verdict) {
  constexpr std::array names{"same", "faster", "slower", "changed"};
  return names.at(static_cast<std::size_t>(verdict));
}

bool is_duration(std::string_view unit) { return unit == "ns" || unit == "us" || unit == "cycles"; }

Comparison compare(const Measurement& baseline, const Measurement& other, std::string_view unit,
                   double tolerance) {
  const double ratio =
      is_duration(unit) ? baseline.median / other.median : other.median / baseline.median;
  const double change = ratio - 1;
  // Measure from the smaller value to the larger, so that swapping the arguments only reverses the
  // verdict.
  const double difference = std::max(ratio, 1 / ratio) - 1;
  if (difference <= std::max(tolerance, 2 * (baseline.noise + other.noise))) {
    return {change, Verdict::same};
  }
  const bool is_rate = contains(unit, "/");
  if (!is_rate && !is_duration(unit)) return {change, Verdict::changed};
  return {change, change > 0 ? Verdict::faster : Verdict::slower};
}

}  // namespace gcache::bench
