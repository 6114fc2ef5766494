// All of the command's terminal output: results, messages and progress. Writing it through these
// functions keeps it from mixing with the progress bar.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/table.hpp"
#include "gcache/gcache.hpp"

namespace gcache::cli {

enum class Colour { red = 31, green = 32, yellow = 33 };

// Prints a result. It goes to standard output, or to standard error if reserve_output_for has
// claimed standard output for a file. Throws an Error if the write fails.
void print(std::string_view text);

// If `file` names standard output, as "-" does, makes print() use standard error from now on.
// Throws a usage error if binary data would go to a terminal. Call it before starting threads that
// print.
void reserve_output_for(const std::string& file, bool is_binary = true);

// Returns the width available to print(): $COLUMNS if it is set, or else the terminal's width. If
// the output is not a terminal, it returns that of a wide one.
std::size_t output_columns();

// Returns `text` in colour if print() writes to a terminal and NO_COLOR is not set, and otherwise
// unchanged.
std::string paint(const std::string& text, Colour colour);

// These write to standard error, and are thread-safe. print_log writes its text as it is. The other
// two add a prefix and a newline, and remove the secrets from URLs.
void print_log(std::string_view text);
void print_error(const std::string& message);
void print_warning(const std::string& message);
// Tells those two the command's arguments, so that they know where a URL with a space in it ends.
// Call it before starting threads that print.
void hide_secrets_of(const std::vector<std::string>& args);

// Draws a progress bar if standard error is a terminal, once the work has lasted long enough to
// need one. Any other output clears the bar. Both functions are thread-safe.
void show_progress(const char* activity, std::uint64_t done, std::uint64_t total);
void clear_progress();

// Returns the settings from the environment, with callbacks that send warnings and progress to the
// terminal. `activity` labels the progress bar, and must outlive the settings. Throws a usage error
// if a variable is invalid.
Settings terminal_settings(const char* activity = "");

// Returns "1 entry", "2 entries and 5 stages" and so on.
std::string entries_text(std::uint64_t count, std::uint64_t stages = 0);

}  // namespace gcache::cli
