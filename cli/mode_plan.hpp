// Writes a plan of cache modes, which ptx/plan.hpp reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gcache/modes.hpp"

namespace gcache::cli {

std::string plan_as_json(const std::vector<ModeRule>& rules, std::optional<int> carveout);

// Returns the source text of the CUDA call that sets the kernel's carve-out, to show to the user.
std::string carveout_call(const std::string& kernel, int percent);

}  // namespace gcache::cli
