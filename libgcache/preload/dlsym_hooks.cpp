// Interposes dlsym and dlvsym. When they find a function that gcache hooks in one of NVIDIA's
// libraries, they return a hook that remembers the real function.
#include <dlfcn.h>

#include "preload/dispatch.hpp"
#include "preload/loader.hpp"

namespace gcache {
namespace {

// A sanitizer uses RTLD_NEXT to look up the very string functions that it intercepts, so we must
// not call any string function on that path.
std::optional<Library> library_to_hook(void* handle, const char* name) {
  return handle == RTLD_NEXT ? std::nullopt : library_of(name);
}

void* look_up_hooked(Library library, void* handle, const char* name, const char* version,
                     const void* caller) {
  // A versioned search with RTLD_DEFAULT would find this library's own export, so start after it.
  const bool searches_all = handle == RTLD_DEFAULT;
  void* found = look_up(searches_all && version != nullptr ? RTLD_NEXT : handle, name, version);
  // RTLD_DEFAULT also searches the libraries that were loaded with the caller. The real dlsym sees
  // this library as its caller, so we have to search those ourselves.
  if (found == nullptr && searches_all) {
    found = look_up_beside(caller, name, version);
    // Repeat the failed lookup, so that dlerror has the right message.
    if (found == nullptr) return look_up(RTLD_NEXT, name, version);
  }
  return belongs_to(library, found) ? hook_for(library, name, found) : found;
}

}  // namespace

// The real dlsym and dlvsym identify their caller by the return address, so the hooks must reach
// them by a tail call. This file is therefore always optimised, and a test checks that RTLD_NEXT
// still works.
__attribute__((visibility("default"))) void* hooked_dlsym(void* handle,
                                                          const char* name) __asm__("dlsym");
void* hooked_dlsym(void* handle, const char* name) {
  if (const auto library = library_to_hook(handle, name)) {
    return look_up_hooked(*library, handle, name, nullptr, __builtin_return_address(0));
  }
  return real_dlsym()(handle, name);
}

__attribute__((visibility("default"))) void* hooked_dlvsym(void* handle, const char* name,
                                                           const char* version) __asm__("dlvsym");
void* hooked_dlvsym(void* handle, const char* name, const char* version) {
  if (const auto library = library_to_hook(handle, name)) {
    return look_up_hooked(*library, handle, name, version, __builtin_return_address(0));
  }
  return real_dlvsym()(handle, name, version);
}

}  // namespace gcache
