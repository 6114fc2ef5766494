#include "bench/report.hpp"

#include "base/units.hpp"

namespace gcache::bench {

std::optional<Comparison> against_baseline(const Row& row, const Cell& cell) {
  if (&cell == row.cells.data() || !cell.value) return std::nullopt;
  return compare(*row.cells.front().value, *cell.value, row.unit);
}

std::string title_of(const Row& row) {
  const std::string size = format_size(row.bytes);
  return row.pattern + ", " + row.set + (row.set == size ? "" : " (" + size + ")");
}

std::string format_figure(double value) {
  return format_fixed(value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
}

std::string format_gain(double share) {
  if (share >= 0.495) return format_fixed(1 + share, share >= 9 ? 0 : 1) + "x";
  return format_fixed(100 * share, share >= 0.0995 ? 0 : 1) + "%";
}

std::string describe(const Comparison& comparison) {
  const auto [change, verdict] = comparison;
  if (verdict == Verdict::same) return name_of(verdict);
  const char* word = verdict != Verdict::changed ? name_of(verdict)
                     : change > 0                ? "larger"
                                                 : "smaller";
  return format_gain(change > 0 ? change : 1 / (1 + change) - 1) + " " + word;
}

}  // namespace gcache::bench
