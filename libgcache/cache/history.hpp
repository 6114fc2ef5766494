// The file behind `why`: a line for each compile, in two generations of bounded size.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cache/ledger.hpp"

namespace gcache {

void append_history(const std::string& folder, const Event& event);
// Oldest first.
std::vector<Decision> read_history(const std::string& folder, std::size_t most);

}  // namespace gcache
