#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json.hpp"

namespace gcache::cli {

struct CompileOrder {
  CompileJob shared;  // all but source and arch
  std::vector<std::string> sources;
  std::vector<std::string> archs;
  std::vector<std::string> cache_files;
  std::optional<std::string> output;
  std::optional<std::string> depfile;
};

// One compile for each source and architecture, each with the file that it is to write. Refuses a
// plan that would write one file twice or write over an input, and makes the output folder.
std::vector<FileCompile> plan_compiles(const CompileOrder& order);

}  // namespace gcache::cli
