// Parses and generates the scalars and buffers that a user describes in command-line arguments such
// as `f32:1M:random`. gcache-tune(1) has the syntax.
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

// Looks up a type such as "f32", or an alias such as "float". For an unknown name, it throws a
// usage error that lists the types.
const ElementType& type_named(std::string_view name);

// Parses a decimal or hexadecimal number. The suffixes K, M and G multiply it by powers of 1024.
// Throws a usage error if `text` is not a finite number.
long double parse_quantity(std::string_view text);

// The description of a scalar or a buffer. It holds no data: contents() makes that on demand.
struct Value {
  enum class Fill { sequence, random, file };

  // Parses a description. A relative file name is resolved against `directory`, which must be empty
  // or end in a slash. Throws an Error if the description is invalid or its file is unusable.
  static Value parse(const std::string& text, const std::string& directory = "");

  [[nodiscard]] std::uint64_t bytes() const { return count * type.bytes; }

  // Returns the bytes of `elements` elements, starting at index `first`. An element depends only on
  // the seed and its index, so threads may generate parts of a buffer in parallel. Throws an Error
  // if the file can no longer be read.
  [[nodiscard]] std::string contents(std::uint64_t seed, std::uint64_t first,
                                     std::uint64_t elements) const;

  // The description as the user wrote it, for messages.
  std::string text;
  ElementType type;
  bool is_buffer = false;
  std::uint64_t count = 1;
  Fill fill = Fill::sequence;
  // For Fill::sequence, element i is start + i * step. For Fill::random, the elements lie in
  // [start, start + step).
  long double start = 0;
  long double step = 0;
  // For Fill::file, the file and the position of the first element in it.
  std::string path;
  std::uint64_t offset = 0;
};

}  // namespace gcache::bench
