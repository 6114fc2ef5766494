// What a program, and all that it started, was seen to do.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "observe/observation.hpp"

namespace gcache {

// One exec.
struct Program {
  Observation file;
  std::string interpreter;  // empty unless it is a script
  std::vector<std::string> words;
  std::string path_variable;
  std::string library_path_variable;
  std::set<std::string> libraries;
  // libc found it on PATH, unseen.
  bool was_searched = false;
  // gcache did its work, and it never got to main.
  bool was_served = false;
  // Its own calls and those of its forks. The files that it consists of are read here.
  std::vector<Observation> observations;
};

struct Tree {
  std::vector<Program> programs;
  // Files that it believes it has removed.
  std::set<std::string> spared;
  // Why this is not the whole story; empty if it is.
  std::string blind_spot;
};

class TreeLog {
 public:
  TreeLog();

  // What a program needs in its environment to be logged here. LD_PRELOAD is among them.
  [[nodiscard]] std::map<std::string, std::string> variables() const;
  // After that program has ended.
  [[nodiscard]] Tree read(const std::string& first_program) const;

 private:
  File log_;
  File hooks_;
};

}  // namespace gcache
