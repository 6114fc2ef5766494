// Between the thin library that is preloaded into a program and the one with the cache in it, which
// the first loads at the program's first compile.
#pragma once

#include <array>
#include <cstdint>

namespace gcache {

// NVRTC's functions take only integers and pointers, and return one. In Linux's calling conventions
// it does no harm to pass more of them than a function takes, so one type serves for all, also for
// those of later versions.
using Word = std::uintptr_t;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word);

struct HookedCall {
  const char* name;
  AnyFunction real;
  std::array<Word, 8> words;

  [[nodiscard]] Word forward() const {
    return real(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]);
  }
};

constexpr const char* guest_library = "libgcache-guest.so";
constexpr const char* preload_library = "libgcache-preload.so";
// Set for a ptxas that gcache itself starts, so that it is not handed back.
constexpr const char* real_ptxas_variable = "GCACHE_REAL_PTXAS";

}  // namespace gcache

extern "C" __attribute__((visibility("default"))) gcache::Word gcache_guest_call(
    const gcache::HookedCall* call) noexcept;
