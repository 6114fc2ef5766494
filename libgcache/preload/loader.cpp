#include "preload/loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/next_definition.hpp"

namespace gcache {
namespace {

const char* last_part(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

void* look_up_in_file(const char* path, const char* name, const char* version) {
  void* library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* found = look_up(library, name, version);
  dlclose(library);
  return found;
}

}  // namespace

Dlvsym real_dlvsym() {
  static std::atomic<void*> found;
  if (found == nullptr) found = next_definition("dlvsym");
  return reinterpret_cast<Dlvsym>(found.load());
}

Dlsym real_dlsym() {
  static std::atomic<void*> found;
  if (found == nullptr) found = next_definition("dlsym");
  return reinterpret_cast<Dlsym>(found.load());
}

void* look_up(void* handle, const char* name, const char* version) {
  // The volatile variable prevents a tail call. RTLD_NEXT has to start after this library, so the
  // return address must be in it.
  void* volatile found =
      version != nullptr ? real_dlvsym()(handle, name, version) : real_dlsym()(handle, name);
  return found;
}

void* look_up_beside(const void* address, const char* name, const char* version) {
  Dl_info file{};
  return dladdr(address, &file) != 0 ? look_up_in_file(file.dli_fname, name, version) : nullptr;
}

// dl_iterate_phdr holds the dynamic loader's lock, so we open each file only after the iteration
// that found it has ended.
void* look_up_in_files(const char* start, const char* name, const char* version) {
  struct Search {
    const char* start;
    int to_skip;
    PathBuffer path;
  };
  const auto visit = [](dl_phdr_info* file, std::size_t, void* data) {
    auto& search = *static_cast<Search*>(data);
    if (!name_starts_with(file->dlpi_name, search.start) || search.to_skip-- > 0) return 0;
    return std::snprintf(search.path.data(), search.path.size(), "%s", file->dlpi_name);
  };
  for (int index = 0;; ++index) {
    Search search{start, index, {}};
    if (dl_iterate_phdr(visit, &search) == 0) return nullptr;
    if (void* found = look_up_in_file(search.path.data(), name, version)) return found;
  }
}

long major_version_beside(const void* address) {
  Dl_info info{};
  link_map* file = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) return 0;
  const DynamicSection section{file->l_ld, file->l_addr};
  const char* end = std::strstr(section.table<char>(DT_STRTAB) + section.value(DT_SONAME), ".so.");
  return end != nullptr ? std::strtol(end + 4, nullptr, 10) : 0;
}

bool name_starts_with(const char* path, const char* start) {
  return std::string_view(last_part(path)).starts_with(start);
}

PathBuffer beside_this_library(const char* name) {
  Dl_info self{};
  PathBuffer path{};
  dladdr(reinterpret_cast<void*>(&beside_this_library), &self);
  const auto directory_size = static_cast<int>(last_part(self.dli_fname) - self.dli_fname);
  std::snprintf(path.data(), path.size(), "%.*s%s", directory_size, self.dli_fname, name);
  return path;
}

}  // namespace gcache
