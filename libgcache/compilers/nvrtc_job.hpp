// What a CompileJob says, before any compiler is involved.
#pragma once

#include <string>
#include <string_view>

#include "gcache/compile.hpp"

namespace gcache {

std::string name_of(Emit emit);

bool is_ptx(const std::string& source);
// From PTX to PTX, which needs no compiler and no architecture.
bool only_rewrites(const CompileJob& job);
// Makes sure that the code has this kernel, if it is an instance of a template.
void instantiate(CompileJob& job, const std::string& kernel);

// These throw a usage error for what can mean nothing to NVRTC. The job's arch must be set.
void check_arch(std::string_view arch);
void check_job(const CompileJob& job);

// Without a byte order mark. Throws for what NVRTC would misread.
std::string source_text(const CompileJob& job);

}  // namespace gcache
