#pragma once

#include <string>
#include <vector>

#include "json.hpp"

namespace gcache::cli {

// Throws if a path of the compile cannot stand in a rule.
void check_rule_is_possible(const FileCompile& compile);

// Rules in the syntax that Make and Ninja read. The old output of a failed compile depends on a
// file that never exists, so that it stays out of date.
std::string dependency_rules(const std::vector<FileCompile>& compiles);

}  // namespace gcache::cli
