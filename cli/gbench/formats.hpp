// Converts gbench's results to text, JSON, CSV and HTML, and reads a report back from JSON.
#pragma once

#include <string>
#include <vector>

#include "base/table.hpp"
#include "bench/catalog.hpp"
#include "bench/difference.hpp"
#include "bench/report.hpp"

namespace gcache::cli {

// Formats a report for the terminal, keeping within `columns` where possible.
std::string to_text(const bench::Report& report, std::size_t columns);

// Formats the result of `gbench compare`. Unchanged figures are listed only if `all` is set.
std::string to_text(const bench::Differences& differences, bool all);

// Lists the patterns and modes, for --list.
std::string to_text(const std::vector<bench::Choice>& choices);

// Scripts rely on these fields and columns: add to them, never rename or remove one.
std::string to_json(const bench::Report& report);
std::string to_json(const bench::Differences& differences);
std::string to_json(const std::vector<bench::Choice>& choices);
std::string to_csv(const bench::Report& report);

// Returns a self-contained page, which needs no other file and no script.
std::string to_html(const bench::Report& report);

// Reads a report that to_json wrote, from a path or from standard input for "-". All of its strings
// have been through printable(). Throws an Error if the file is not a valid report.
bench::Report read_report(const std::string& file);

}  // namespace gcache::cli
