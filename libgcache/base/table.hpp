#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcache {

// The rows of a table for the terminal. Each row is a list of cells.
using Table = std::vector<std::vector<std::string>>;

// Returns the number of UTF-8 characters in `text`, not counting ANSI colour codes.
std::size_t width_of(std::string_view text);
// Formats `rows` as lines with aligned columns. The columns whose indices are in `right` are
// aligned to the right.
std::string table(const Table& rows, const std::vector<std::size_t>& right = {});

}  // namespace gcache
