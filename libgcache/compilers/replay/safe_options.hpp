// Checks the options of an untrusted entry against a list of those that are known to be safe. A
// safe option only shapes the code, and can neither start a program nor write a file. Each function
// throws an Error that names the first option that is not on the list.
#pragma once

#include <string>
#include <vector>

namespace gcache {

void check_nvrtc_options(const std::vector<std::string>& args);
void check_ptxas_options(const std::vector<std::string>& args);

}  // namespace gcache
