// What the terminal and the page show alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/report.hpp"

namespace gcache::cli {

// "-" for none.
std::string percent(const std::optional<double>& share);
std::string describe_device(const bench::Report& report);
// "GB/s", or "ns, less is better".
std::string describe_unit(const std::string& unit);
// "238.0 KiB", "283 cycles".
std::string format_quantity(double value, const std::string& unit);
// "±0.3%"; nothing for a figure that is no sample of several.
std::string format_noise(const bench::Measurement& value);
// Its verdict and its note.
std::string remark_on(const bench::Row& row, const bench::Cell& cell);
// As a share of the row's largest.
double bar_length(const bench::Row& row, const bench::Cell& cell);

bool has_counters(const bench::Row& row);
std::vector<std::string> counter_headings();
std::vector<std::string> counter_texts(const bench::Cell& cell);

// Runs of rows with one pattern and the same modes, which can stand side by side.
std::vector<std::span<const bench::Row>> groups_of(const std::vector<bench::Row>& rows);

// Places latency curves in a unit square, with a logarithmic size.
class CurveScale {
 public:
  explicit CurveScale(const std::vector<bench::Curve>& curves);

  [[nodiscard]] double x(std::uint64_t bytes) const;
  [[nodiscard]] double y(double cycles) const { return cycles / top_; }
  // A multiple of 200 cycles.
  [[nodiscard]] double top() const { return top_; }
  // Powers of four, with their labels.
  [[nodiscard]] std::vector<std::pair<std::uint64_t, std::string>> ticks() const;

 private:
  std::uint64_t smallest_ = UINT64_MAX;
  std::uint64_t largest_ = 1;
  double top_ = 200;
};

}  // namespace gcache::cli
