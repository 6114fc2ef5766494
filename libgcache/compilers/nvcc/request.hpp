#pragma once

#include "cache/roots.hpp"
#include "compilers/nvcc/command.hpp"

namespace gcache {

// The toolkit of this nvcc, and `base_folder` unless that is empty.
Roots roots_of(const NvccCommand& command, const std::string& base_folder);

// Without the compiler's digest. It leaves out the paths of the roots, and the names of the output
// and the dependency file.
Request request_of(const NvccCommand& command, const Roots& roots);

}  // namespace gcache
