// Summarises samples, and decides whether two measurements really differ.
#pragma once

#include <string_view>
#include <vector>

namespace gcache::bench {

struct Measurement {
  double median = 0;
  // The spread of the samples, as a fraction of the median. It estimates the standard deviation
  // from the median absolute deviation, so outliers do not move it.
  double noise = 0;
};

// These need at least one sample.
double mean_of(const std::vector<double>& samples);
double median_of(std::vector<double> samples);
Measurement summarize(const std::vector<double>& samples);

// `changed` is the verdict for a quantity that is not a speed, such as a size.
enum class Verdict { same, faster, slower, changed };
const char* name_of(Verdict verdict);

struct Comparison {
  // The relative gain in work done per unit of time: 0.1 is 10% faster, and -0.5 is half as fast.
  // For a quantity that is not a speed, it is the relative increase.
  double change = 0;
  Verdict verdict = Verdict::same;
};

inline constexpr double default_tolerance = 0.02;

// Compares `other` with `baseline`. They count as different only if the relative difference exceeds
// both `tolerance` and twice the sum of their noises. `unit` decides which direction is faster:
// less for a duration, and more for a rate such as "GB/s".
Comparison compare(const Measurement& baseline, const Measurement& other, std::string_view unit,
                   double tolerance = default_tolerance);

// Returns whether `unit` is one of "ns", "us" and "cycles".
bool is_duration(std::string_view unit);

}  // namespace gcache::bench
