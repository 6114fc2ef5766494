// What dlsym and dlvsym find in one of NVIDIA's libraries is swapped for a stand-in that remembers
// it.
#include <dlfcn.h>

#include "preload/dispatch.hpp"
#include "preload/loader.hpp"

namespace gcache {
namespace {

// A sanitizer asks with RTLD_NEXT for the very string functions that it stands in for, so none of
// them may be called on that way.
std::optional<Family> family_to_hook(void* handle, const char* name) {
  return handle == RTLD_NEXT ? std::nullopt : family_of(name);
}

void* look_up_hooked(Family family, void* handle, const char* name, const char* version,
                     const void* caller) {
  // With a version, the search of all files would end at this library's own export.
  const bool searches_all = handle == RTLD_DEFAULT;
  void* found = look_up(searches_all && version != nullptr ? RTLD_NEXT : handle, name, version);
  // RTLD_DEFAULT also searches what the caller was loaded with, and the caller is now this library.
  if (found == nullptr && searches_all) {
    found = look_up_beside(caller, name, version);
    // Again, for what it leaves in dlerror.
    if (found == nullptr) return look_up(RTLD_NEXT, name, version);
  }
  return belongs_to(family, found) ? stand_in_for(family, name, found) : found;
}

}  // namespace

// These two tell their caller by the return address, so the last call has to be a jump. This file
// is always optimised, and a test shows that RTLD_NEXT still works.
__attribute__((visibility("default"))) void* hooked_dlsym(void* handle,
                                                          const char* name) __asm__("dlsym");
void* hooked_dlsym(void* handle, const char* name) {
  if (const auto family = family_to_hook(handle, name)) {
    return look_up_hooked(*family, handle, name, nullptr, __builtin_return_address(0));
  }
  return real_dlsym()(handle, name);
}

__attribute__((visibility("default"))) void* hooked_dlvsym(void* handle, const char* name,
                                                           const char* version) __asm__("dlvsym");
void* hooked_dlvsym(void* handle, const char* name, const char* version) {
  if (const auto family = family_to_hook(handle, name)) {
    return look_up_hooked(*family, handle, name, version, __builtin_return_address(0));
  }
  return real_dlvsym()(handle, name, version);
}

}  // namespace gcache
