// Reads text that holds arguments: an options file, or a variable such as NVCC_APPEND_FLAGS. In
// each function, `quotes` are the characters that can quote.
#pragma once

#include "compilers/command/command.hpp"

namespace gcache {

// Splits the text into arguments, each of which keeps its quotes, its escapes and the white space
// before it.
std::vector<std::string_view> raw_args_of(std::string_view text, std::string_view quotes = "\"");
// Returns the arguments as the compiler understands them.
std::vector<std::string> args_of(std::string_view text, std::string_view quotes = "\"");

// Adds the file at `path` to the command's options files, and returns its text. Throws Uncacheable
// if it is not a regular file or there are too many, and Error if it cannot be read.
std::string add_options_file(Command& command, const std::string& path);

// Returns whether all versions of gcc and clang split the text as args_of does. They differ over a
// byte order mark, an empty argument, an open quote, and most uses of the backslash.
bool has_common_syntax(std::string_view text);

// Returns a text of the command's with each of Command::argument_paths rewritten. The arguments
// that stay the same keep their spelling.
std::string rewritten_options(const Command& command, std::string_view text,
                              const ArgumentPaths::Rewrite& rewrite);

}  // namespace gcache
