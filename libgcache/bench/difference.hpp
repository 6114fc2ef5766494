// gbench compare: one report against another.
#pragma once

#include "bench/report.hpp"

namespace gcache::bench {

struct Difference {
  // "read DRAM ld.cg", or a figure's name.
  std::string name;
  std::string unit;
  Measurement before;
  Measurement after;
  Comparison comparison;
};

struct Differences {
  // Of all that both reports measured, in the order of the first.
  std::vector<Difference> common;
  std::vector<std::string> only_before;
  std::vector<std::string> only_after;
  // Rows of one name, such as "read L2", whose working sets differ.
  std::vector<std::string> resized;

  [[nodiscard]] std::size_t count(Verdict verdict) const;
};

Differences compare_reports(const Report& before, const Report& after, double tolerance);

}  // namespace gcache::bench
