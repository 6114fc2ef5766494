// Applies a plan to one of the many modules of a program or a build. Most of its rules are meant
// for other modules, and the code may have changed since the plan was made. So unlike rewrite(),
// this passes over a rule that does not fit.
//
// The identity of a rule's code is the target, such as sm_90, a colon, and a digest. That covers
// the instructions of the kernel and of what it calls, and which accesses the rule selects among
// them. It does not cover names, line numbers or other kernels.
#pragma once

#include <functional>

#include "ptx/carveouts.hpp"
#include "ptx/plan.hpp"
#include "ptx/unit.hpp"

namespace gcache::ptx {

struct Applied {
  // The new PTX, or std::nullopt if nothing was changed and there is no carve-out.
  std::optional<std::string> text;
  // One sentence on the rules that are meant for this module and were skipped or changed nothing,
  // or empty.
  std::string warning;
  // Those of the rules that fit. The text does not hold them.
  Carveouts carveouts = {};
  // The rules that fit, each as it would stand in a warning.
  std::vector<std::string> fitted = {};
};

// Compiles the module again with line information, and returns its PTX if that is possible.
using LineSource = std::function<std::optional<std::string>()>;

// `text` may end in NUL bytes, which are kept. The result is marked, so that a plan is not applied
// to it again. `with_lines` is called at most once, and only for a rule that needs it. PTX that
// cannot be parsed or rewritten gives a warning and no exception.
Applied apply(const Plan& plan, std::string_view text, const LineSource& with_lines = {});

// Returns the rule, which must select what it is meant to in this kernel, with the kernel's name
// and the identity of its code.
PlanRule tied_to_code(PlanRule rule, const Unit& unit, const Function& kernel);

}  // namespace gcache::ptx
