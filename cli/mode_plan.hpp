// The file in which `gbench tune` hands its result to `compile --modes`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gcache/modes.hpp"

namespace gcache::cli {

struct ModePlan {
  std::vector<ModeRule> rules;
  // No part of the code: it is set when the kernel is launched.
  std::optional<int> carveout;
};

ModePlan read_plan(const std::string& file);
std::string to_json(const ModePlan& plan);

// The call that sets it.
std::string carveout_call(const std::string& kernel, int percent);

}  // namespace gcache::cli
