// A plan is the JSON file that says which cache modes to set; see gcache-modes(7).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gcache/modes.hpp"

namespace gcache::ptx {

constexpr unsigned plan_version = 1;

struct PlanRule : ModeRule {
  // If this is not empty, the rule holds only for the code with this identity; see apply.hpp.
  std::string code = {};
  // The shared memory carve-out of the rule's kernel, in percent.
  std::optional<int> carveout = {};
};

struct Plan {
  std::vector<PlanRule> rules;
  // The carve-out of a plan for one kernel.
  std::optional<int> carveout;

  // Returns a text that differs between any two plans that could change code differently.
  [[nodiscard]] std::string digest() const;
};

// Returns the rule in words, for messages.
std::string describe(const PlanRule& rule);

// Returns the call by which a CUDA program sets a kernel's carve-out itself.
std::string carveout_call(const std::string& kernel, int percent);

// Reads a plan from a path, or from standard input for "-". Throws an Error if it is invalid, or
// has an unknown version or field.
Plan read_plan(const std::string& file);

}  // namespace gcache::ptx
