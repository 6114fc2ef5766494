#pragma once

#include <string>

namespace gcache {

// The architecture of the first GPU, such as "sm_90". Loads the driver. Throws an Error of kind
// no_gpu if there is none.
std::string native_arch();

}  // namespace gcache
