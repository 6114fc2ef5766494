// Generates the dependency file of `gcache compile --depfile`.
#pragma once

#include <string>
#include <vector>

#include "json.hpp"

namespace gcache::cli {

// Throws an Error if the compile's output, source or headers have a path that Make's syntax cannot
// express.
void check_rule_is_possible(const FileCompile& compile);

// Returns a rule for each compile, in the syntax that Make and Ninja read. The output of a failed
// compile is made to depend on a file that never exists, so that an old copy stays out of date.
std::string dependency_rules(const std::vector<FileCompile>& compiles);

}  // namespace gcache::cli
