// Works out from the text of a shell script which variables it can read. A shell copies its whole
// environment when it starts, so the hooks do not see which variables it then uses.
//
// The files that a script opens and the programs that it starts are observed. That leaves its
// expansions and its built-in commands, of which sh and bash have a fixed set. Each of those either
// reads only the variables that the text names, or makes the script one that cannot be followed.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace gcache {

constexpr std::uint64_t max_script_bytes = 1 << 20;

struct ShellScript {
  // The variables that it may read.
  std::set<std::string> variables;
  // Those among them that it expands, other than to extend their own values.
  std::set<std::string> expanded;
  // Whether it does more than set variables and execute a program. It can then choose what to do by
  // the paths in its arguments.
  bool decides = false;
  // What keeps the script from being followed, such as "eval", or empty.
  std::string obstacle;
};

// Reads a script for sh, dash or bash, which is to run in the environment of this process.
ShellScript read_shell_script(std::string_view text);
// Reads only the expansions of a text, such as the command that a program gives to `sh -c`.
ShellScript read_shell_expansions(std::string_view text);

// Returns whether `path` names one of those shells.
bool is_shell(std::string_view path);

}  // namespace gcache
