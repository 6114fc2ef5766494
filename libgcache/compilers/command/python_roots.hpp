// Finds the parts of a Python environment among the paths that a command names. The environment
// need not be activated, and usually is not.
#pragma once

#include "compilers/command/roots.hpp"

namespace gcache {

// Returns the site-packages or dist-packages that holds `path`, or an empty string.
std::string_view packages_directory_of(std::string_view path);

// Adds each of those that the command names.
void add_package_roots(const Command& command, Roots& roots);

// Adds those too, and what else a JIT build takes from its environment: packages on PYTHONPATH,
// Python's own headers, and the compilers and headers of a conda environment.
void add_python_roots(const Command& command, Roots& roots);

}  // namespace gcache
