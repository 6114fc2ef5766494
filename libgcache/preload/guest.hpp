// Between the thin library that is preloaded into a program and the one with the cache in it, which
// the first loads at the program's first compile.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/any_function.hpp"

namespace gcache {

// The libraries whose functions are hooked.
enum class Family { nvrtc, nvvm, nvjitlink, driver };

struct HookedCall {
  Family family;
  const char* name;
  AnyFunction real;
  Words words;

  [[nodiscard]] Word forward() const { return call_with(real, words); }
  template <class T>
  [[nodiscard]] T argument(std::size_t index) const {
    return from_word<T>(words[index]);
  }
};

// The one of each family's results that says "internal error" or comes closest.
constexpr Word failure_of(Family family) {
  constexpr std::array<Word, 4> results{11, 1, 6, 999};
  return results[static_cast<std::size_t>(family)];
}

// No cubin, fat binary or LTO-IR starts like this.
inline bool starts_like_ptx(const char* image) {
  return image != nullptr && std::string_view(" \t\r\n/.").find(*image) != std::string_view::npos;
}

constexpr const char* guest_library = "libgcache-guest.so";
constexpr const char* preload_library = "libgcache-preload.so";
// Set for a compiler that gcache itself starts, so that it is not handed back.
constexpr const char* real_compiler_variable = "GCACHE_REAL_COMPILER";

}  // namespace gcache

extern "C" __attribute__((visibility("default"))) gcache::Word gcache_guest_call(
    const gcache::HookedCall* call) noexcept;
