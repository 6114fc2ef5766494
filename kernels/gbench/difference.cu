// Compares the output of a user's kernel with what is expected of it.
#include "data.cuh"

__device__ unsigned long long bits_at(const char* elements, unsigned long long index,
                                      unsigned bytes) {
  const char* element = elements + index * bytes;
  if (bytes == 8) return *reinterpret_cast<const unsigned long long*>(element);
  if (bytes == 4) return *reinterpret_cast<const unsigned*>(element);
  if (bytes == 2) return *reinterpret_cast<const unsigned short*>(element);
  return static_cast<unsigned char>(*element);
}

__device__ double value_of(unsigned long long bits, unsigned bytes, NumberKind kind) {
  const unsigned unused = 64 - 8 * bytes;
  if (kind == NumberKind::unsigned_integer) return bits;
  if (kind == NumberKind::signed_integer) return static_cast<long long>(bits << unused) >> unused;
  if (kind == NumberKind::brain) return __uint_as_float(bits << 16);
  if (bytes == 8) return __longlong_as_double(bits);
  if (bytes == 4) return __uint_as_float(bits);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
  return value;
}

// A difference is a share of the expected value or of 1, whichever is more. `largest` starts as 0.
extern "C" __global__ void find_largest_difference(const char* found, const char* expected,
                                                   unsigned long long count, unsigned bytes,
                                                   NumberKind kind, unsigned long long* largest) {
  double own = 0;
  for_each_index(count, [&](unsigned long long index) {
    const unsigned long long found_bits = bits_at(found, index, bytes);
    const unsigned long long expected_bits = bits_at(expected, index, bytes);
    if (found_bits == expected_bits) return;
    const double a = value_of(found_bits, bytes, kind);
    const double b = value_of(expected_bits, bytes, kind);
    if (isnan(a) && isnan(b)) return;
    const double difference = fabs(a - b) / fmax(fabs(b), 1.0);
    // A double cannot tell all 64-bit integers apart.
    const double least = kind <= NumberKind::signed_integer ? 0x1p-64 : 0;
    own = fmax(own, isnan(difference) ? 1e300 : fmax(difference, least));
  });
  // Doubles without a sign are in the order of their bits.
  if (own > 0) atomicMax(largest, static_cast<unsigned long long>(__double_as_longlong(own)));
}
