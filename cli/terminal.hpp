// All that the command writes for people: results, messages, progress.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/table.hpp"
#include "gcache/gcache.hpp"

namespace gcache::cli {

enum class Colour { red = 31, green = 32, yellow = 33 };

// A result. It goes to standard output, unless that carries a file.
void print(std::string_view text);
// Says that standard output carries a file, if `file` means that. Refuses a terminal for binary.
void reserve_output_for(const std::string& file, bool is_binary = true);
// The width of the terminal that print writes to, or of a wide one if it is none.
std::size_t output_columns();
// Colours text for print, where that is wanted.
std::string paint(const std::string& text, Colour colour);

// These go to standard error. Any thread may call them.
void print_log(std::string_view text);
void print_error(const std::string& message);
void print_warning(const std::string& message);

// Draws a bar on a terminal once the work has taken a moment. Any other output clears it.
void show_progress(const char* activity, std::uint64_t done, std::uint64_t total);
void clear_progress();

// The environment's settings, with warnings and progress led to the terminal.
Settings terminal_settings(const char* activity = "");

std::string entries_text(std::uint64_t count);

}  // namespace gcache::cli
