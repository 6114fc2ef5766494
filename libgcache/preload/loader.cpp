#include "preload/loader.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "base/any_function.hpp"

namespace gcache {
namespace {

const char* last_part(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

// A sanitizer calls dlsym to find the strcmp that its own then calls.
bool is_same_text(const volatile char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*b == '\0') return true;
  }
  return false;
}

// This library defines both dlsym and dlvsym, so it cannot ask either for the other.
Dlvsym dlvsym_in_libcs_symbol_table() {
  Dl_info info{};
  link_map* libc = nullptr;
  // A string, as the address of a function may be that of a stub in the program.
  dladdr1(gnu_get_libc_version(), &info, reinterpret_cast<void**>(&libc), RTLD_DL_LINKMAP);
  const auto table = [&](Elf64_Sxword tag) {
    const Elf64_Dyn* entry = libc->l_ld;
    while (entry->d_tag != tag) ++entry;
    return Word{entry->d_un.d_ptr};
  };
  const auto* names = from_word<const char*>(table(DT_STRTAB));
  const auto* symbol = from_word<const Elf64_Sym*>(table(DT_SYMTAB));
  while (!is_same_text(names + symbol->st_name, "dlvsym")) ++symbol;
  return from_word<Dlvsym>(libc->l_addr + symbol->st_value);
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
  if (found == nullptr) found = dlvsym_in_libcs_symbol_table()(RTLD_NEXT, "dlvsym", "GLIBC_2.34");
  return reinterpret_cast<Dlvsym>(found.load());
}

Dlsym real_dlsym() {
  static std::atomic<void*> found;
  if (found == nullptr) found = real_dlvsym()(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  return reinterpret_cast<Dlsym>(found.load());
}

void* look_up(void* handle, const char* name, const char* version) {
  // Through a variable, so that the call is no jump: RTLD_NEXT has to start after this library.
  void* volatile found =
      version != nullptr ? real_dlvsym()(handle, name, version) : real_dlsym()(handle, name);
  return found;
}

void* look_up_beside(const void* address, const char* name, const char* version) {
  Dl_info file{};
  return dladdr(address, &file) != 0 ? look_up_in_file(file.dli_fname, name, version) : nullptr;
}

// The loader's list is locked while it is walked, so each file is opened after the walk that found
// it.
void* look_up_in_files(const char* start, const char* name, const char* version) {
  struct Search {
    const char* start;
    int to_skip;
    PathBuffer path;
  };
  const auto visit = [](dl_phdr_info* file, std::size_t, void* data) {
    auto& search = *static_cast<Search*>(data);
    if (!is_called(file->dlpi_name, search.start) || search.to_skip-- > 0) return 0;
    return std::snprintf(search.path.data(), search.path.size(), "%s", file->dlpi_name);
  };
  for (int index = 0;; ++index) {
    Search search{start, index, {}};
    if (dl_iterate_phdr(visit, &search) == 0) return nullptr;
    if (void* found = look_up_in_file(search.path.data(), name, version)) return found;
  }
}

bool is_called(const char* path, const char* start) {
  return std::string_view(last_part(path)).starts_with(start);
}

PathBuffer beside_this_library(const char* name) {
  Dl_info self{};
  PathBuffer path{};
  dladdr(reinterpret_cast<void*>(&beside_this_library), &self);
  const auto folder_size = static_cast<int>(last_part(self.dli_fname) - self.dli_fname);
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_size, self.dli_fname, name);
  return path;
}

}  // namespace gcache
