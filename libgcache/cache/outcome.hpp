#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "gcache/reports.hpp"

namespace gcache {

constexpr std::array<std::string_view, 3> outcome_names{"hit", "miss", "uncached"};

inline std::string name_of(Outcome outcome) {
  return std::string(outcome_names.at(static_cast<std::size_t>(outcome)));
}

inline std::vector<std::string> split_archs(std::string_view archs) {
  if (archs.empty()) return {};
  const auto parts = split(archs, ',');
  return {parts.begin(), parts.end()};
}

}  // namespace gcache
