#include "bench/difference.hpp"

#include <algorithm>
#include <map>

namespace gcache::bench {
namespace {

std::vector<Figure> all_figures(const Report& report) {
  std::vector<Figure> figures = report.figures;
  for (const Row& row : report.rows) {
    for (const Cell& cell : row.cells) {
      if (!cell.value) continue;
      figures.push_back({row.pattern + " " + row.set + " " + cell.mode, {}, row.unit, *cell.value});
    }
  }
  return figures;
}

}  // namespace

std::size_t Differences::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count_if(common, [&](const Difference& difference) {
    return difference.comparison.verdict == verdict;
  }));
}

Differences compare_reports(const Report& before, const Report& after, double tolerance) {
  std::multimap<std::pair<std::string, std::string>, Measurement> unmatched;
  for (const Figure& figure : all_figures(after))
    unmatched.insert({{figure.name, figure.unit}, figure.value});
  Differences differences;
  for (const Figure& figure : all_figures(before)) {
    const std::pair key{figure.name, figure.unit};
    const auto match = unmatched.lower_bound(key);
    if (match == unmatched.end() || match->first != key) {
      differences.only_before.push_back(figure.name);
      continue;
    }
    differences.common.push_back({figure.name, figure.unit, figure.value, match->second,
                                  compare(figure.value, match->second, figure.unit, tolerance)});
    unmatched.erase(match);
  }
  for (const auto& [key, value] : unmatched) differences.only_after.push_back(key.first);
  for (const Row& row : before.rows) {
    const auto is_resized = [&](const Row& other) {
      return other.pattern == row.pattern && other.set == row.set && other.bytes != row.bytes;
    };
    if (std::ranges::any_of(after.rows, is_resized))
      differences.resized.push_back(row.pattern + " " + row.set);
  }
  return differences;
}

}  // namespace gcache::bench
