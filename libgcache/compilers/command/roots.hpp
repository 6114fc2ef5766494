// The directories and files that a compiler knows only by fixed names, such as /gcache-packages.
// Whoever finds such roots lists them, and map_roots does the rest.
#pragma once

#include "compilers/command/command.hpp"

namespace gcache {

struct Root {
  // The compiler calls the directory /gcache-NAME. Two spellings of one directory share a name.
  std::string name;
  std::string path;
  // If this is set, `path` is a file, which gets this name. The other files of its directory keep
  // theirs, and so does the directory unless it is a root too.
  std::string file_name = {};
};
using Roots = std::vector<Root>;

// Adds the roots to `paths`. Of two with one path, or of two directories with one name, the first
// counts. A root that cannot be mapped keeps its real name.
void map_roots(const Roots& roots, const Command& command, PathMap& paths);

// Returns the working directory as a build system would spell it, which may be with a link in it.
std::string spelled_working_directory();

// Returns the paths that the command names, in the order of its arguments, and then its program.
std::vector<std::string_view> named_paths(const Command& command);

// Returns `text` with the virtual path in each line of the form `#include "PATH"`.
std::string with_virtual_includes(std::string_view text, const PathMap& paths);

}  // namespace gcache
