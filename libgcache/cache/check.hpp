// Compares a result that came from the cache with what the plain compiler gives now.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/compilation.hpp"

namespace gcache {

// Returns true for a random `share` of the calls, which is between 0 and 1.
bool is_drawn(double share);

// Runs the compiler without the cache, and returns the names of all that differs from `result`: the
// exit status, a stream or an output. If anything does, `result` is replaced by the real one.
//
// Some outputs vary between the compiler's own runs. So after a difference the compiler runs a
// few more times, and of an output that varies then, only Comparable::steady counts. Returns
// std::nullopt if the compiler was interrupted, fails only at times, or has an output of which
// nothing is steady. Throws as Compilation::run does.
std::optional<std::vector<std::string>> check_result(Compilation& compilation, Result& result);

}  // namespace gcache
