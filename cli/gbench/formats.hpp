// gbench's reports in each format.
#pragma once

#include <string>
#include <vector>

#include "base/table.hpp"
#include "bench/catalog.hpp"
#include "bench/difference.hpp"
#include "bench/report.hpp"

namespace gcache::cli {

// `columns` is the width to keep within, where that is possible.
std::string to_text(const bench::Report& report, std::size_t columns);
// Figures that are the same get a line only with `all`.
std::string to_text(const bench::Differences& differences, bool all);
std::string to_text(const std::vector<bench::Choice>& choices);

// Scripts rely on these fields and columns: add to them, never rename or remove one.
std::string to_json(const bench::Report& report);
std::string to_json(const bench::Differences& differences);
std::string to_json(const std::vector<bench::Choice>& choices);
std::string to_csv(const bench::Report& report);

// One page that needs no other file and no script.
std::string to_html(const bench::Report& report);

// Reads what to_json wrote, from a path or "-". The report's texts come back printable.
bench::Report read_report(const std::string& file);

}  // namespace gcache::cli
