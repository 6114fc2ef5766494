#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json.hpp"

namespace gcache::cli {

// The parsed options of `gcache compile`.
struct CompileOptions {
  // What all the compiles have in common, which is everything but the source and the architecture.
  CompileJob shared;
  std::vector<std::string> sources;
  std::vector<std::string> archs;
  // The .jkt files given with --from.
  std::vector<std::string> cache_files;
  std::optional<std::string> output;
  std::optional<std::string> depfile;
};

// Returns one compile for each source and architecture, each with its output file, and creates the
// output directory if one is needed. Throws a usage error if a file would be written twice, or an
// input would be overwritten.
std::vector<FileCompile> plan_compiles(const CompileOptions& options);

}  // namespace gcache::cli
