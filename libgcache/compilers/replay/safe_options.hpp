// The options that may be taken from somebody else's file: they shape the code, and can neither
// start a program nor write a file. Each function throws an Error that names the first other one.
#pragma once

#include <string>
#include <vector>

namespace gcache {

void check_nvrtc_options(const std::vector<std::string>& words);
void check_ptxas_options(const std::vector<std::string>& words);

}  // namespace gcache
