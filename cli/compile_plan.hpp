#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json.hpp"

namespace gcache::cli {

// One compile for each source and architecture, each with the file that it is to write. Refuses a
// plan that would write one file twice or write over a source, and makes the output folder.
std::vector<FileCompile> plan_compiles(const CompileJob& shared,
                                       const std::vector<std::string>& sources,
                                       const std::vector<std::string>& archs,
                                       const std::optional<std::string>& output,
                                       const std::optional<std::string>& depfile);

}  // namespace gcache::cli
