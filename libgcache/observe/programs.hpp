// What a compile depends on because of the programs that it ran.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "observe/tree.hpp"

namespace gcache {

struct TreeNeeds {
  // All that its programs did, less what is the system's business. Their own files count as read.
  std::vector<Observation> observations;
  // Facts that `searched_file` can measure.
  std::set<std::string> searches;

  // A script can make anything of its arguments, and of the size and date of a file that it tests.
  bool has_script = false;
  bool asks_for_working_folder = false;
  std::set<std::string> examined_files;
};

// Throws Uncacheable.
TreeNeeds needs_of(const std::vector<Program>& programs);

// For a fact such as "the gcc on PATH": the real path of what that is now, or empty if there is
// none. Nothing for any other fact.
std::optional<std::string> searched_file(std::string_view fact);

}  // namespace gcache
