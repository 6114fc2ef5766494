#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>

#include "base/text.hpp"

namespace gcache {

// Returns the base name of the loaded file that contains `address`, for messages.
inline std::string file_name_at(const void* address) {
  Dl_info file{};
  return std::string(dladdr(address, &file) != 0 ? base_name(file.dli_fname) : "generated code");
}

// A library that the host program has already loaded, identified by the address of one of its
// functions. The library stays loaded as long as this object exists. Thread-safe.
class HostLibrary {
 public:
  explicit HostLibrary(void* function) {
    Dl_info file{};
    dladdr(function, &file);
    path_ = file.dli_fname;
    handle_.reset(dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  // Returns the address of the symbol `name`, or null if the library does not have it.
  template <class Type = void>
  [[nodiscard]] Type* find(const std::string& name) const {
    return reinterpret_cast<Type*>(handle_ ? dlsym(handle_.get(), name.c_str()) : nullptr);
  }

 private:
  std::string path_;
  std::unique_ptr<void, int (*)(void*)> handle_{nullptr, dlclose};
};

}  // namespace gcache
