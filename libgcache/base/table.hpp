#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcache {

using Table = std::vector<std::vector<std::string>>;

// In characters, without colour codes.
std::size_t width_of(std::string_view text);
// Pads the columns. Those whose numbers are in `right` align to the right.
std::string table(const Table& rows, const std::vector<std::size_t>& right = {});

}  // namespace gcache
