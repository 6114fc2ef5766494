#pragma once

#include <string>
#include <vector>

#include "json.hpp"

namespace gcache::cli {

// Rules in the syntax that Make and Ninja read.
std::string dependency_rules(const std::vector<FileCompile>& compiles);

}  // namespace gcache::cli
