#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace gcache::cli {

using Variables = std::map<std::string, std::string>;

// Runs a program with `variables` added to the environment, passes signals on to it, and returns
// its status as waitpid gives it. Those signals stay blocked afterwards, so that a second SIGTERM
// does not cost what the program has compiled.
int run_child(const std::vector<std::string>& words, const Variables& variables,
              const File* out = nullptr, const File* errors = nullptr);

// Ends this process by the signal that ended the child, or returns the child's exit status.
int end_like(int status);

}  // namespace gcache::cli
