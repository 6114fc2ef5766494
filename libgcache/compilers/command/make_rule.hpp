#pragma once

#include "compilers/command/command.hpp"

namespace gcache {

// gcc and clang break the lines of a Make rule by the lengths of its paths. This returns the rule
// as that compiler would write it, wherever its lines are broken now. nvcc's rules stay as they
// are.
std::string laid_out(std::string_view rule, Command::RuleStyle style);

}  // namespace gcache
