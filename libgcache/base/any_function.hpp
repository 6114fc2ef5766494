// The functions of NVIDIA's compilers and driver take only integers and pointers, and return one.
// In Linux's calling conventions it does no harm to pass more of them than a function takes, so one
// type serves for all, also for those of later versions.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

namespace gcache {

using Word = std::uintptr_t;
using Words = std::array<Word, 8>;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word);

inline Word call_with(AnyFunction function, const Words& words) {
  return function(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]);
}

// Only the lower half of a word is a result.
inline bool is_success(Word result) { return static_cast<int>(result) == 0; }

template <class T>
T from_word(Word word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<T>(word);
  }
}

inline Word to_word(const void* pointer) { return reinterpret_cast<Word>(pointer); }

}  // namespace gcache
