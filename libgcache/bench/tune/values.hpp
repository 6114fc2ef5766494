// The scalars and buffers that a user describes in words such as `f32:1M:random`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gbench/arguments.hpp"

namespace gcache::bench {

struct ElementType {
  std::string_view name;
  unsigned bytes = 0;
  kernel::NumberKind kind = kernel::NumberKind::unsigned_integer;

  [[nodiscard]] bool is_integer() const { return kind <= kernel::NumberKind::signed_integer; }
};

// Throws a usage error that lists the types.
const ElementType& type_named(std::string_view name);

// Decimal or hexadecimal; K, M and G after it are powers of 1024. Throws a usage error.
long double parse_quantity(std::string_view text);

struct Value {
  enum class Fill { sequence, random, file };

  // A relative file counts from `folder`, which is empty or ends in a slash. Throws for a
  // description that cannot be met.
  static Value parse(const std::string& text, const std::string& folder = "");

  [[nodiscard]] std::uint64_t bytes() const { return count * type.bytes; }
  // Of the elements from `first` on. The same seed always gives the same.
  [[nodiscard]] std::string contents(std::uint64_t seed, std::uint64_t first,
                                     std::uint64_t elements) const;

  std::string text;
  ElementType type;
  bool is_buffer = false;
  std::uint64_t count = 1;
  Fill fill = Fill::sequence;
  // Element i is start + i * step, or random from `start` up to but not including start + step.
  long double start = 0;
  long double step = 0;
  std::string path;
  std::uint64_t offset = 0;
};

}  // namespace gcache::bench
