// Loads and stores in the mode that this compile is for:
//
//   -DLOAD=.cg    -DSTORE=.cs    what follows ld.global and st.global in PTX
//   -DTEXTURE=linear, matrix or pair
//
// The default mode is inline PTX too, so that variants differ in nothing but that suffix.
#pragma once

#include "data.cuh"

#ifndef LOAD
#define LOAD
#endif
#ifndef STORE
#define STORE
#endif
#ifndef TEXTURE
#define TEXTURE none
#endif
#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

enum class Texture { none, linear, matrix, pair };
constexpr Texture texture_mode = Texture::TEXTURE;

__device__ inline unsigned load_plain(const Source& source, unsigned index) {
  unsigned value;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(words_at(source.address) + index));
  return value;
}

__device__ inline unsigned load_global(const unsigned* from) {
  unsigned value;
  asm volatile("ld.global" TEXT_OF(LOAD) ".u32 %0, [%1];" : "=r"(value) : "l"(from));
  return value;
}

__device__ inline unsigned long long load_global(const unsigned long long* from) {
  unsigned long long value;
  asm volatile("ld.global" TEXT_OF(LOAD) ".u64 %0, [%1];" : "=l"(value) : "l"(from));
  return value;
}

__device__ inline uint4 load_global(const uint4* from) {
  uint4 value;
  asm volatile("ld.global" TEXT_OF(LOAD) ".v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "l"(from));
  return value;
}

// `index` counts in units of T, which is unsigned or uint4.
template <class T>
__device__ T load(const Source& source, unsigned index) {
  constexpr unsigned words_shift = sizeof(T) == 16 ? 2 : 0;
  if constexpr (texture_mode == Texture::linear) {
    return tex1Dfetch<T>(source.texture, index);
  } else if constexpr (texture_mode == Texture::matrix) {
    const unsigned shift = source.row_shift - words_shift;
    return tex2D<T>(source.texture, index & ((1U << shift) - 1), index >> shift);
  } else if constexpr (texture_mode == Texture::pair) {
    const unsigned half = source.words >> (words_shift + 1);
    return index < half ? tex1Dfetch<T>(source.texture, index)
                        : tex1Dfetch<T>(source.second_texture, index - half);
  } else {
    return load_global(reinterpret_cast<const T*>(source.address) + index);
  }
}

__device__ inline void store(unsigned long long out, unsigned index, unsigned value) {
  asm volatile("st.global" TEXT_OF(STORE) ".u32 [%0], %1;" ::"l"(words_at(out) + index),
               "r"(value));
}

__device__ inline void store(unsigned long long out, unsigned index, uint4 value) {
  asm volatile("st.global" TEXT_OF(STORE) ".v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(
                   reinterpret_cast<uint4*>(out) + index),
               "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w));
}
