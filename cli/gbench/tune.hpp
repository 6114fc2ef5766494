#pragma once

#include "command_line.hpp"

namespace gcache::cli {

// Runs `gbench tune`; see Subcommand::run.
int run_tune(CommandLine& line);

}  // namespace gcache::cli
