#pragma once

#include <string>

#include "command_line.hpp"

namespace gcache::cli {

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
extern const Command gbench_command;

// Whether `word` names nvcc, with or without a folder.
bool is_nvcc(const std::string& word);
// Becomes that compiler; returns only by throwing.
[[noreturn]] void launch_nvcc(char** words);

}  // namespace gcache::cli
