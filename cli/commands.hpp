#pragma once

#include <string>

#include "command_line.hpp"

namespace gcache::cli {

// The exit status when a check that was asked for did not hold.
constexpr int check_failed = 4;

extern const Command compile_command;
extern const Command status_command;
extern const Command why_command;
extern const Command save_command;
extern const Command load_command;
extern const Command flush_command;
extern const Command enable_command;
extern const Command disable_command;
extern const Command merge_command;
extern const Command list_command;
extern const Command verify_command;
extern const Command extract_command;
extern const Command prune_command;
extern const Command retarget_command;
extern const Command run_command;
extern const Command env_command;
extern const Command shell_command;
extern const Command gbench_command;

// Whether `word` is the name of a known compiler, with or without a folder.
bool names_compiler(const std::string& word);
// Runs the compiler that `words` start with, through the cache. Returns only with its exit status.
int launch(char** words);
// For a ptxas inside nvcc. Returns 0 if its work is done.
int run_stage(char** words);

}  // namespace gcache::cli
