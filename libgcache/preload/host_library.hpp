#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>

#include "base/any_function.hpp"

namespace gcache {

// A library that the host program has loaded, known by one of its functions.
class HostLibrary {
 public:
  explicit HostLibrary(AnyFunction function) {
    Dl_info file{};
    dladdr(reinterpret_cast<void*>(function), &file);
    path_ = file.dli_fname;
    handle_.reset(dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  // Null if it has none.
  template <class Function = std::remove_pointer_t<AnyFunction>>
  [[nodiscard]] Function* find(const std::string& name) const {
    return reinterpret_cast<Function*>(handle_ ? dlsym(handle_.get(), name.c_str()) : nullptr);
  }

 private:
  std::string path_;
  std::unique_ptr<void, int (*)(void*)> handle_{nullptr, dlclose};
};

}  // namespace gcache
