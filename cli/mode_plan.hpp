// Writes a plan of cache modes, which ptx/plan.hpp reads.
#pragma once

#include <string>

#include "ptx/plan.hpp"

namespace gcache::cli {

std::string plan_as_json(const ptx::Plan& plan);

}  // namespace gcache::cli
