#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compilers/command/command.hpp"

namespace gcache {

// Returns false for a path that starts with a dash, or has a character that shell commands or Make
// rules have to escape (other than a space). Such a path cannot be found again in an output, so it
// must stay in the request as it is.
bool is_plain_path(std::string_view path);

// Recognises the definitions of macros. A path in one stays as it is, as the code can do anything
// with it.
class MacroFinder {
 public:
  // Call it for each argument, in order.
  bool defines_macro(std::string_view arg);

 private:
  bool macro_follows_ = false;
};

// Builds a request's arguments from a command line in the style of gcc. A path under a prefix
// becomes a prefixed path, so that the key stays the same when the directory moves. Add the
// arguments in the order of the command line.
class ArgumentList {
 public:
  // `command` must outlive this object, and have its prefixes already. The list starts with the
  // program, and with what makes the compile portable.
  explicit ArgumentList(const Command& command);

  // Adds the text as it is.
  void add_text(const std::string& role, std::string text) {
    arguments_.push_back({role, std::move(text), {}});
  }
  // Adds an argument that may contain paths.
  void add(const std::string& role, std::string_view arg);

  // Moves the arguments out. Call it once, at the end.
  std::vector<Argument> take() { return std::move(arguments_); }

 private:
  void add_piece(const std::string& role, std::string_view piece);

  const Prefixes& prefixes_;
  const PathMap& paths_;
  std::vector<Argument> arguments_;
  MacroFinder macros_;
};

}  // namespace gcache
