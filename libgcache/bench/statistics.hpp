#pragma once

#include <string_view>
#include <vector>

namespace gcache::bench {

struct Measurement {
  double median = 0;
  // The samples' spread as a share of the median: a standard deviation that outliers do not move.
  double noise = 0;
};

// There must be at least one.
double median_of(std::vector<double> samples);
Measurement summarize(const std::vector<double>& samples);

// `changed` is for a figure that is no speed, such as a size.
enum class Verdict { same, faster, slower, changed };
const char* name_of(Verdict verdict);

struct Comparison {
  // How much more work in the same time: 0.1 is 10% faster, -0.5 half as fast. For a figure that is
  // no speed, how much larger.
  double change = 0;
  Verdict verdict = Verdict::same;
};

inline constexpr double default_tolerance = 0.02;

// A difference counts if it is over `tolerance`, and over twice the two noises together. The unit
// tells which way is faster.
Comparison compare(const Measurement& baseline, const Measurement& other, std::string_view unit,
                   double tolerance = default_tolerance);

bool is_duration(std::string_view unit);

}  // namespace gcache::bench
