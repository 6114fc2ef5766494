// Groups the compiles of a build by why they did not hit, for `gcache why --summary`.
#pragma once

#include <string>
#include <vector>

#include "gcache/reports.hpp"

namespace gcache {

// Returns the decision's reason without what is particular to that one compile, so that "a.cu
// changed" for a.cu and "b.cu changed" for b.cu are both "the source changed".
std::string general_cause(const Decision& decision);

WhySummary summarize(const std::vector<Decision>& decisions);

}  // namespace gcache
