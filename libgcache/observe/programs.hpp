// Works out what a compile depends on because of the programs that it ran: their executables and
// libraries, the searches that found those, and the variables that shell scripts may have read.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "observe/process_tree.hpp"

namespace gcache {

struct ProgramDependencies {
  // The calls of all the programs, without those that concern only the system, such as reads of
  // /proc. The programs' own executables and libraries appear as files that were read, except for
  // shells and the system's runtime libraries.
  std::vector<Observation> observations;
  // The searches of PATH and LD_LIBRARY_PATH, as names of facts that searched_file can evaluate.
  std::set<std::string> searches;

  // Whether a shell read a script. A script can use its arguments in any way.
  bool has_script = false;
  // Whether a script can choose what to do by the paths of its arguments or its working directory.
  bool script_decides = false;
  // The variables that a shell has expanded. They count even if a compiler's use of them would not.
  std::set<std::string> expanded_variables;
  // The files that a shell tested. A script can depend on their sizes and modification times.
  std::set<std::string> examined_files;
};

// Collects the dependencies of `programs`, the first of which is the one that gcache started.
// Throws Uncacheable if a script can depend on something that is not observed.
ProgramDependencies analyze_programs(const std::vector<Program>& programs);

// Returns whether `path` can be executed, and is not a compiler cache's link (see cache_links.hpp).
bool is_real_program(const std::string& path);

// Returns the name of the fact for a search of PATH, LD_LIBRARY_PATH or LIBRARY_PATH.
std::string search_fact(std::string_view name, std::string_view variable);
// Returns whether a fact is a search for a program or for one of its libraries.
bool is_search_for_program(std::string_view fact);
// Repeats the search that a fact such as "the gcc on PATH" stands for. Returns the real path of the
// file that is found now, or an empty string if there is none. Returns std::nullopt if `fact` is
// not a search, or if the real path cannot be determined.
std::optional<std::string> searched_file(std::string_view fact);

}  // namespace gcache
