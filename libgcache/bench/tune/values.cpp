#include "bench/tune/values.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "bench/tune/npy.hpp"

namespace gcache::bench {
namespace {

using kernel::NumberKind;

constexpr long double max_elements = 0x1p40L;

constexpr std::array<ElementType, 12> element_types{{{"i8", 1, NumberKind::signed_integer},
                                                     {"i16", 2, NumberKind::signed_integer},
                                                     {"i32", 4, NumberKind::signed_integer},
                                                     {"i64", 8, NumberKind::signed_integer},
                                                     {"u8", 1, NumberKind::unsigned_integer},
                                                     {"u16", 2, NumberKind::unsigned_integer},
                                                     {"u32", 4, NumberKind::unsigned_integer},
                                                     {"u64", 8, NumberKind::unsigned_integer},
                                                     {"f16", 2, NumberKind::ieee},
                                                     {"bf16", 2, NumberKind::brain},
                                                     {"f32", 4, NumberKind::ieee},
                                                     {"f64", 8, NumberKind::ieee}}};
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> type_aliases{
    {{"float", "f32"},
     {"double", "f64"},
     {"half", "f16"},
     {"int", "i32"},
     {"unsigned", "u32"},
     {"size_t", "u64"},
     {"bool", "u8"}}};

// Returns the lowest value of an integer type, and the number of values that the type has.
std::pair<long double, long double> range_of(const ElementType& type) {
  const long double count =
      2.0L * static_cast<long double>(std::uint64_t{1} << (8 * type.bytes - 1));
  return {type.kind == NumberKind::signed_integer ? -count / 2 : 0, count};
}

// Returns the two's complement representation of an integer.
std::uint64_t integer_bits(long double value) {
  return value < 0 ? -static_cast<std::uint64_t>(-value) : static_cast<std::uint64_t>(value);
}

void check_fits(long double value, const ElementType& type) {
  const auto [lowest, count] = range_of(type);
  const long double size = value < 0 ? -value : value;
  if (!type.is_integer() || (value >= lowest && value < lowest + count &&
                             static_cast<long double>(integer_bits(size)) == size))
    return;
  throw_usage("it has, or comes to, a number that is no " + std::string(type.name));
}

std::uint64_t float_bits(double value, const ElementType& type) {
  if (type.bytes == 8) return std::bit_cast<std::uint64_t>(value);
  const auto single = static_cast<float>(value);
  const auto bits = std::bit_cast<std::uint32_t>(single);
  if (type.bytes == 4) return bits;
  const auto shorten = [](std::uint32_t wide, int by) {
    return (wide + (1U << (by - 1)) - 1 + (wide >> by & 1)) >> by;
  };
  if (type.kind == NumberKind::brain) return shorten(bits, 16);
  // The multiplication converts the exponent from the bias of a float to that of a half.
  const std::uint32_t scaled = std::bit_cast<std::uint32_t>(single * 0x1p-112F) & 0x7fffffff;
  return (bits >> 16 & 0x8000) | std::min(shorten(scaled, 13), 0x7c00U);
}

// This is SplitMix64, which can compute any element without those before it.
std::uint64_t random_word(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = ((seed << 40) + index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

void read_fill(Value& value, std::string_view fill) {
  const std::size_t dots = fill.find("..");
  if (fill == "random") {
    value.fill = Value::Fill::random;
    std::tie(value.start, value.step) =
        value.type.is_integer() ? range_of(value.type) : std::pair{0.0L, 1.0L};
    return;
  }
  long double last = 0;
  if (dots != std::string_view::npos) {
    value.fill = Value::Fill::random;
    value.start = parse_quantity(fill.substr(0, dots));
    value.step = parse_quantity(fill.substr(dots + 2)) - value.start;
    if (value.step <= 0) throw_usage("its range is empty, as the end is not part of it");
    last = value.start + value.step - 1;
  } else if (fill.starts_with("step=")) {
    value.step = parse_quantity(fill.substr(5));
    check_fits(value.step, value.type);
    last = value.step * static_cast<long double>(value.count - 1);
  } else {
    value.start = parse_quantity(fill);
  }
  check_fits(value.start, value.type);
  check_fits(last, value.type);
}

void read_file_header(Value& value, const std::string& name, const std::string& directory) {
  value.fill = Value::Fill::file;
  value.path = path_in(directory, name);
  const File file = File::open(value.path, O_RDONLY | O_NONBLOCK);
  if (!file.stamp().is_file()) throw Error(value.path + " is no regular file");
  const std::uint64_t size = file.stamp().size;
  if (const auto array = read_npy_header(file)) {
    const ElementType& held = type_named(array->type);
    if (value.type.bytes == 0) value.type = held;
    if (value.type.bytes != held.bytes)
      throw_usage(value.path + " holds " + std::string(held.name));
    value.offset = array->offset;
    value.count = array->count;
  } else if (value.type.bytes == 0) {
    throw_usage(value.path + " is no .npy file, so it needs a type, as in f32:@" + name);
  } else if (value.count = size / value.type.bytes; value.bytes() != size) {
    throw Error(value.path + " has " + std::to_string(size) +
                " bytes, which is no whole number of " + std::string(value.type.name));
  }
  if (value.count == 0) throw Error(value.path + " has no elements");
}

}  // namespace

const ElementType& type_named(std::string_view name) {
  for (const auto& [alias, meaning] : type_aliases) {
    if (alias == name) name = meaning;
  }
  std::vector<std::string> names;
  for (const ElementType& type : element_types) {
    if (type.name == name) return type;
    names.emplace_back(type.name);
  }
  throw_usage("'" + printable(name) + "' is no type; those are " + join(names, ", "));
}

long double parse_quantity(std::string_view text) {
  const std::string whole(text);
  char* end = nullptr;
  long double value = std::strtold(whole.c_str(), &end);
  bool is_number = end != whole.c_str() && __builtin_isfinite(value);
  if (const std::string_view unit = end; is_number && !unit.empty()) {
    const std::size_t power = unit == "k" ? 0 : std::string_view("KMG").find(unit);
    is_number = unit.size() == 1 && power != std::string_view::npos;
    if (is_number) value *= 1024 << (10 * power);
  }
  if (!is_number) throw_usage("'" + printable(text) + "' is not a number");
  return value;
}

Value Value::parse(const std::string& text, const std::string& directory) try {
  Value value;
  value.text = text;
  const std::size_t end = text.find_first_of(":=@");
  if (end == std::string::npos)
    throw_usage("write a scalar like i32=5, and a buffer like f32:1M:random or @data.npy");
  if (text[0] != '@') value.type = type_named(text.substr(0, end));
  const std::string rest = text.substr(end + 1);
  value.is_buffer = text[end] != '=';
  if (!value.is_buffer) {
    check_fits(value.start = rest == "true"    ? 1
                             : rest == "false" ? 0
                                               : parse_quantity(rest),
               value.type);
  } else if (text[end] == '@' || rest.starts_with('@')) {
    read_file_header(value, text.substr(text.find('@') + 1), directory);
  } else {
    const std::size_t colon = rest.find(':');
    const long double count = parse_quantity(rest.substr(0, colon));
    if (count < 1 || count > max_elements || static_cast<long double>(integer_bits(count)) != count)
      throw_usage("its count is not a whole number from 1 to 2^40");
    value.count = integer_bits(count);
    if (colon != std::string::npos) read_fill(value, rest.substr(colon + 1));
  }
  return value;
} catch (const Error& error) {
  throw Error("'" + printable(text) + "': " + error.what(), error.kind());
}

std::string Value::contents(std::uint64_t seed, std::uint64_t first, std::uint64_t elements) const {
  if (fill == Fill::file) {
    std::string bytes =
        File::open(path, O_RDONLY).read_at(offset + first * type.bytes, elements * type.bytes);
    if (bytes.size() != elements * type.bytes) throw Error(path + " has become shorter");
    return bytes;
  }
  std::string bytes(elements * type.bytes, '\0');
  const auto write_all = [&](auto bits_of) {
    for (std::uint64_t i = 0; i < elements; ++i) {
      const std::uint64_t bits = bits_of(first + i);
      std::memcpy(&bytes[i * type.bytes], &bits, type.bytes);
    }
  };
  const bool is_random = fill == Fill::random;
  if (type.is_integer()) {
    // A span of 0 stands for all 2^64 values.
    const std::uint64_t span = step < 0x1p64L ? integer_bits(step) : 0;
    write_all([&, base = integer_bits(start)](std::uint64_t index) {
      const std::uint64_t word = random_word(seed, index);
      return base + (!is_random ? index * span : span == 0 ? word : word % span);
    });
  } else {
    write_all([&, base = static_cast<double>(start),
               span = static_cast<double>(step)](std::uint64_t index) {
      const double steps = is_random ? static_cast<double>(random_word(seed, index) >> 11) * 0x1p-53
                                     : static_cast<double>(index);
      return float_bits(base + steps * span, type);
    });
  }
  return bytes;
}

}  // namespace gcache::bench
