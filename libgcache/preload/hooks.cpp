// The library that `gcache run` preloads. It leads a program's calls of NVRTC to the guest library,
// and turns ptxas into `gcache ptxas`.
//
// Every process under `gcache run` has this in it, so it needs only libc, does next to nothing at
// start-up, and does not allocate.
//
// A linked program binds to names with a version, such as nvrtcCompileProgram@libnvrtc.so.13. Those
// are exported here under each version and as the default of none. So a call goes on to the NVRTC
// that the caller was linked with, and dlsym never finds them: an absent NVRTC stays absent.
//
// What dlsym finds in an NVRTC is swapped for a stand-in that remembers it.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "preload/guest.hpp"

namespace gcache {
namespace {

using Dlsym = void* (*)(void*, const char*);
using Path = std::array<char, PATH_MAX>;

// What a function of an NVRTC that is not there gives.
constexpr Word nvrtc_internal_error = 11;

Dlsym real_dlsym() {
  static std::atomic<void*> found;
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  return reinterpret_cast<Dlsym>(found.load());
}

const char* last_part(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

// A Python wheel may have renamed it, as in libnvrtc-672ee683.so.12.
bool is_nvrtc_file(const char* path) {
  return std::string_view(last_part(path)).starts_with("libnvrtc");
}

Path beside_this_library(const char* name) {
  Dl_info self{};
  Path path{};
  dladdr(reinterpret_cast<void*>(&beside_this_library), &self);
  const auto folder_size = static_cast<int>(last_part(self.dli_fname) - self.dli_fname);
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_size, self.dli_fname, name);
  return path;
}

// Done inside ptxas, this covers every way of starting it, and leaves exec and spawn unhooked.
__attribute__((constructor)) void hand_over_ptxas(int count, char** words) {
  constexpr int max_words = 1000;
  const auto is_ptxas = [](const char* path) {
    return std::string_view(last_part(path)).starts_with("ptxas");
  };
  if (count < 1 || count > max_words || !is_ptxas(words[0]) ||
      getenv(real_ptxas_variable) != nullptr)
    return;
  Path real{};
  if (readlink("/proc/self/exe", real.data(), real.size() - 1) < 0 || !is_ptxas(real.data()))
    return;
  Path command = beside_this_library(GCACHE_BIN_FROM_HELPERS "/gcache");
  std::array<char*, max_words + 2> launcher{command.data(), real.data()};
  std::copy(words + 1, words + count, launcher.begin() + 2);
  execv(command.data(), launcher.data());
}

decltype(&gcache_guest_call) load_guest() {
  void* library = dlopen(beside_this_library(guest_library).data(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library != nullptr ? real_dlsym()(library, "gcache_guest_call") : nullptr;
  if (entry == nullptr)
    dprintf(STDERR_FILENO, "gcache: warning: nothing is cached: %s\n", dlerror());
  return reinterpret_cast<decltype(&gcache_guest_call)>(entry);
}

Word dispatch(const HookedCall& call) {
  static std::atomic<decltype(&gcache_guest_call)> guest;
  static std::atomic<bool> tried;
  if (!tried) {
    guest = load_guest();
    tried = true;
  }
  return guest != nullptr ? guest.load()(&call) : call.forward();
}

// The first NVRTC loaded that has this version. The loader's list is locked while it is walked, so
// each file is opened after the walk that found it.
AnyFunction find_linked(const char* name, const char* version) {
  struct Search {
    int to_skip;
    Path path;
  };
  const auto visit = [](dl_phdr_info* file, std::size_t, void* data) {
    auto& search = *static_cast<Search*>(data);
    if (!is_nvrtc_file(file->dlpi_name) || search.to_skip-- > 0) return 0;
    return std::snprintf(search.path.data(), search.path.size(), "%s", file->dlpi_name);
  };
  for (int index = 0;; ++index) {
    Search search{index, {}};
    if (dl_iterate_phdr(visit, &search) == 0) break;
    // The handle stays open, so that the address stays good.
    void* library = dlopen(search.path.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (void* found = library != nullptr ? dlvsym(library, name, version) : nullptr) {
      return reinterpret_cast<AnyFunction>(found);
    }
    if (library != nullptr) dlclose(library);
  }
  return reinterpret_cast<AnyFunction>(dlvsym(RTLD_NEXT, name, version));
}

struct StandIn {
  std::atomic<void*> real;
  std::atomic<bool> named;
  std::array<char, 64> name{};
};

// Enough for every function of a dozen NVRTCs.
constexpr std::size_t stand_in_count = 256;
constinit std::array<StandIn, stand_in_count> stand_ins;

template <std::size_t index>
Word call_stand_in(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
  const StandIn& own = stand_ins[index];
  return dispatch(
      {own.name.data(), reinterpret_cast<AnyFunction>(own.real.load()), {a, b, c, d, e, f, g, h}});
}

// A chain of comparisons, as a table of addresses would have to be relocated in every process.
template <std::size_t... indices>
void* address_of_stand_in(std::size_t index, std::index_sequence<indices...> /*all*/) {
  AnyFunction found = nullptr;
  static_cast<void>(((index == indices && (found = &call_stand_in<indices>) != nullptr) || ...));
  return reinterpret_cast<void*>(found);
}

void* stand_in_for(const char* name, void* real) {
  for (std::size_t index = 0; index < stand_in_count; ++index) {
    StandIn& slot = stand_ins[index];
    void* held = nullptr;
    if (slot.real.compare_exchange_strong(held, real)) {
      std::snprintf(slot.name.data(), slot.name.size(), "%s", name);
      slot.named = true;
    } else if (held != real || !slot.named || std::strcmp(slot.name.data(), name) != 0) {
      continue;
    }
    return address_of_stand_in(index, std::make_index_sequence<stand_in_count>());
  }
  return real;
}

// Any function of NVRTC's may take a program, but for these.
bool may_take_program(const char* symbol) {
  const std::string_view name = symbol;
  return (name.starts_with("nvrtc") || name == "__nvrtcCPEx") && name != "nvrtcVersion" &&
         name != "nvrtcGetErrorString" && !name.ends_with("SupportedArchs") &&
         !name.ends_with("PCHHeapSize");
}

void* look_up_in_nvrtc(void* handle, const char* name, void* caller) {
  void* found = real_dlsym()(handle, name);
  Dl_info file{};
  // RTLD_DEFAULT also searches what the caller was loaded with, and the caller is now this library.
  if (found == nullptr && handle == RTLD_DEFAULT && dladdr(caller, &file) != 0) {
    if (void* own = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
      found = real_dlsym()(own, name);
      dlclose(own);
    }
    // Again, for what it leaves in dlerror.
    if (found == nullptr) return real_dlsym()(handle, name);
  }
  const bool is_nvrtcs =
      found != nullptr && dladdr(found, &file) != 0 && is_nvrtc_file(file.dli_fname);
  if (!is_nvrtcs) return found;
  // Loaded again and again, it would use up the stand-ins.
  dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  return stand_in_for(name, found);
}

}  // namespace

// dlsym tells its caller by the return address, so the last call has to be a jump. This file is
// always optimised, and a test shows that RTLD_NEXT still works.
__attribute__((visibility("default"))) void* hooked_dlsym(void* handle,
                                                          const char* name) __asm__("dlsym");
void* hooked_dlsym(void* handle, const char* name) {
  if (handle != RTLD_NEXT && may_take_program(name)) {
    return look_up_in_nvrtc(handle, name, __builtin_return_address(0));
  }
  return real_dlsym()(handle, name);
}

#define LINKED_HOOK(name, major)                                                             \
  extern "C" __attribute__((visibility("default")))                                          \
  Word linked##major##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) { \
    static std::atomic<AnyFunction> real;                                                    \
    if (real == nullptr) real = find_linked(#name, "libnvrtc.so." #major);                   \
    return real != nullptr ? dispatch({#name, real, {a, b, c, d, e, f, g, h}})               \
                           : nvrtc_internal_error;                                           \
  }                                                                                          \
  __asm__(".symver linked" #major #name ", " #name "@libnvrtc.so." #major ", remove");
#define LINKED_HOOKS(name) LINKED_HOOK(name, 12) LINKED_HOOK(name, 13)
#define LINKED_GETTERS(output) LINKED_HOOKS(nvrtcGet##output) LINKED_HOOKS(nvrtcGet##output##Size)

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): NVRTC's names
LINKED_HOOKS(nvrtcCreateProgram)
LINKED_HOOKS(nvrtcDestroyProgram)
LINKED_HOOKS(nvrtcAddNameExpression)
LINKED_HOOKS(nvrtcCompileProgram)
LINKED_HOOKS(nvrtcGetLoweredName)
LINKED_HOOKS(nvrtcSetFlowCallback)
LINKED_HOOKS(nvrtcGetPCHCreateStatus)
LINKED_HOOKS(nvrtcGetPCHHeapSizeRequired)
LINKED_HOOKS(__nvrtcCPEx)
LINKED_GETTERS(ProgramLog)
LINKED_GETTERS(PTX)
LINKED_GETTERS(CUBIN)
LINKED_GETTERS(LTOIR)
LINKED_GETTERS(NVVM)
LINKED_GETTERS(OptiXIR)
LINKED_GETTERS(TileIR)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace gcache
