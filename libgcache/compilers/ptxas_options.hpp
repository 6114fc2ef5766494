#pragma once

#include <string>
#include <vector>

#include "gcache/compile.hpp"

namespace gcache {

// Those with which NVRTC would assemble the job's PTX, as the tool notes in its cubins show.
// With PTX for a source, an option that only concerns C++ is a usage error.
std::vector<std::string> ptxas_options_for(const CompileJob& job);

// Whether its modes need line information that it does not ask for itself.
bool borrows_line_information(const CompileJob& job);

// The rest of `job`, once its source has become `ptx`.
CompileJob job_for_own_ptx(const CompileJob& job, std::string ptx);

}  // namespace gcache
