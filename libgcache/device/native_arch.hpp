#pragma once

#include <string>

namespace gcache {

// Returns the architecture of the first GPU, such as "sm_90". This loads the driver. Throws an
// Error of kind no_gpu if there is no GPU.
std::string native_arch();

}  // namespace gcache
