// Converts between a machine word and the integer or pointer that it holds.
#pragma once

#include <cstdint>
#include <type_traits>

namespace gcache {

using Word = std::uintptr_t;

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
