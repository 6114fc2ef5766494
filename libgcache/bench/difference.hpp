// Implements `gbench compare`, which compares two saved reports. It needs no GPU.
#pragma once

#include "bench/report.hpp"

namespace gcache::bench {

// One quantity that both reports measured.
struct Difference {
  // A cell's pattern, working set and mode, such as "read DRAM ld.cg", or a Figure's name.
  std::string name;
  std::string unit;
  Measurement before;
  Measurement after;
  Comparison comparison;
};

struct Differences {
  // Everything that both reports measured, in the order of the first report.
  std::vector<Difference> common;
  // The names of the quantities that only one of the reports has.
  std::vector<std::string> only_before;
  std::vector<std::string> only_after;
  // The rows, such as "read L2", that both reports have but with working sets of different sizes.
  std::vector<std::string> resized;

  // Returns how many elements of `common` have this verdict.
  [[nodiscard]] std::size_t count(Verdict verdict) const;
};

// Matches the cells and figures of the two reports by name and unit, and compares each pair with
// `before` as the baseline. `tolerance` is a fraction, as for compare().
Differences compare_reports(const Report& before, const Report& after, double tolerance);

}  // namespace gcache::bench
