// NVML comes with the driver, but only some toolkits have its header. So it is called by name.
#pragma once

#include <dlfcn.h>

#include <string>

#include "base/errors.hpp"

namespace gcache {

// Calls a function of the loaded `library`. Throws Error if there is none, or if it fails.
template <class... Arguments>
void call_nvml(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  if (function == nullptr) throw Error(std::string("NVML lacks ") + name);
  if (const int result = function(arguments...)) {
    throw Error(std::string(name) + " gave NVML error " + std::to_string(result));
  }
}

}  // namespace gcache
