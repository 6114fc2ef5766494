#include "preload/dispatch.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <utility>

#include "preload/loader.hpp"

namespace gcache {
namespace {

decltype(&gcache_guest_call) load_guest() {
  void* library = dlopen(beside_this_library(guest_library).data(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library != nullptr ? real_dlsym()(library, "gcache_guest_call") : nullptr;
  if (entry == nullptr)
    dprintf(STDERR_FILENO, "gcache: warning: nothing is cached: %s\n", dlerror());
  return reinterpret_cast<decltype(&gcache_guest_call)>(entry);
}

// The driver's own dlsym, through which the CUDA runtime and cuda-bindings reach all of it.
Word get_proc_address(const HookedCall& call) {
  // A later CUDA may give a function with other parameters for the same name.
  constexpr int first_unknown_version = 14000;
  const Word result = call.forward();
  if (!is_success(result) || call.argument<int>(2) >= first_unknown_version) return result;
  const auto* name = call.argument<const char*>(0);
  void*& found = *call.argument<void**>(1);
  if (family_of(name) == Family::driver && belongs_to(Family::driver, found)) {
    found = stand_in_for(Family::driver, name, found);
  }
  return result;
}

bool is_driver_hook(std::string_view name) {
  if (name.ends_with("_v2")) name.remove_suffix(3);
  return name == "cuGetProcAddress" || name == "cuModuleLoad" || name == "cuModuleLoadData" ||
         name == "cuModuleLoadDataEx" || name == "cuLibraryLoadData" ||
         name == "cuLibraryLoadFromFile" || name == "cuLinkCreate" || name == "cuLinkAddData" ||
         name == "cuLinkAddFile" || name == "cuLinkComplete" || name == "cuLinkDestroy";
}

struct StandIn {
  std::atomic<void*> real;
  std::atomic<bool> named;
  Family family{};
  std::array<char, 64> name{};
};

// Enough for every function of a dozen libraries.
constexpr std::size_t stand_in_count = 256;
constinit std::array<StandIn, stand_in_count> stand_ins;

template <std::size_t index>
Word call_stand_in(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
  const StandIn& own = stand_ins[index];
  return dispatch({own.family,
                   own.name.data(),
                   reinterpret_cast<AnyFunction>(own.real.load()),
                   {a, b, c, d, e, f, g, h}});
}

// A chain of comparisons, as a table of addresses would have to be relocated in every process.
template <std::size_t... indices>
void* address_of_stand_in(std::size_t index, std::index_sequence<indices...> /*all*/) {
  AnyFunction found = nullptr;
  static_cast<void>(((index == indices && (found = &call_stand_in<indices>) != nullptr) || ...));
  return reinterpret_cast<void*>(found);
}

}  // namespace

// Any function of a compiler's may take a program, but for those that are left out here.
std::optional<Family> family_of(const char* symbol) {
  const std::string_view name = symbol;
  if (name.starts_with("cu"))
    return is_driver_hook(name) ? std::optional(Family::driver) : std::nullopt;
  if (name.ends_with("Version") || name.ends_with("ErrorString") ||
      name.ends_with("SupportedArchs") || name.ends_with("PCHHeapSize") ||
      name == "__nvJitLinkAPI") {
    return std::nullopt;
  }
  if (name.starts_with("nvrtc") || name == "__nvrtcCPEx") return Family::nvrtc;
  if (name.starts_with("nvvm")) return Family::nvvm;
  if (name.starts_with("nvJitLink") || name.starts_with("__nvJitLink")) return Family::nvjitlink;
  return std::nullopt;
}

const char* file_name_of(Family family) {
  if (family == Family::nvrtc) return "libnvrtc";
  if (family == Family::nvvm) return "libnvvm";
  return family == Family::nvjitlink ? "libnvJitLink" : "libcuda.so";
}

bool belongs_to(Family family, const void* function) {
  Dl_info file{};
  return function != nullptr && dladdr(function, &file) != 0 &&
         is_called(file.dli_fname, file_name_of(family));
}

void* stand_in_for(Family family, const char* name, void* real) {
  // Loaded again and again, its library would use up the stand-ins.
  if (Dl_info file{}; dladdr(real, &file) != 0) {
    dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  for (std::size_t index = 0; index < stand_in_count; ++index) {
    StandIn& slot = stand_ins[index];
    void* held = nullptr;
    if (slot.real.compare_exchange_strong(held, real)) {
      slot.family = family;
      std::snprintf(slot.name.data(), slot.name.size(), "%s", name);
      slot.named = true;
    } else if (held != real || !slot.named || std::strcmp(slot.name.data(), name) != 0) {
      continue;
    }
    return address_of_stand_in(index, std::make_index_sequence<stand_in_count>());
  }
  return real;
}

Word dispatch(const HookedCall& call) {
  const std::string_view name = call.name;
  if (name.starts_with("cuGetProcAddress")) return get_proc_address(call);
  // Every CUDA program loads machine code, and must not pay for the guest library to do so.
  const bool loads_image = name.starts_with("cuModuleLoadData") || name == "cuLibraryLoadData";
  if (loads_image && !starts_like_ptx(call.argument<const char*>(1))) return call.forward();

  static std::atomic<decltype(&gcache_guest_call)> guest;
  static std::atomic<bool> tried;
  if (!tried) {
    guest = load_guest();
    tried = true;
  }
  return guest != nullptr ? guest.load()(&call) : call.forward();
}

}  // namespace gcache
