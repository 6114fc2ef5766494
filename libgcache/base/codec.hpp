// The primitives of all of gcache's binary formats, as gcache-jkt(5) specifies them. A `number` is
// an unsigned LEB128, a `u32` is four little-endian bytes, a `text` is a number followed by that
// many bytes, and `raw` bytes have no length in front.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/errors.hpp"

namespace gcache {

// Appends encoded values to a string that it owns.
class Encoder {
 public:
  Encoder() = default;
  explicit Encoder(std::size_t expected_size) { out_.reserve(expected_size); }

  Encoder& number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_.push_back(static_cast<char>(value | 0x80));
    out_.push_back(static_cast<char>(value));
    return *this;
  }
  Encoder& u32(std::uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8) out_.push_back(static_cast<char>(value >> shift));
    return *this;
  }
  Encoder& raw(std::string_view bytes) {
    out_.append(bytes);
    return *this;
  }
  Encoder& text(std::string_view bytes) { return number(bytes.size()).raw(bytes); }
  Encoder& texts(const std::vector<std::string>& list) {
    number(list.size());
    for (const auto& item : list) text(item);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return out_; }
  [[nodiscard]] std::string take() { return std::move(out_); }

 private:
  std::string out_;
};

// Reads encoded values from bytes that it does not own. Those bytes must outlive the Decoder and
// every view that it returns.
//
// Throws Corruption for malformed or truncated input. The input need not be trusted: no memory is
// allocated for a length or count that is larger than the number of bytes left.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(raw(1)[0]);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw Corruption("a number is too long");
  }
  // Reads a number that must not exceed `limit`. `what` names the quantity in the error message.
  std::uint64_t number(std::uint64_t limit, const char* what) {
    return within(number(), limit, what);
  }
  // Reads the length of a list whose items take at least one byte each, and checks it against both
  // `limit` and the number of bytes left.
  std::size_t count(std::uint64_t limit, const char* what) {
    const std::uint64_t value = number(limit, what);
    if (value > rest_.size()) throw Corruption("a record ends early");
    return value;
  }
  std::uint32_t u32() {
    std::uint32_t value = 0;
    int shift = 0;
    for (const char byte : raw(4)) {
      value |= std::uint32_t{static_cast<unsigned char>(byte)} << shift;
      shift += 8;
    }
    return value;
  }
  std::string_view raw(std::uint64_t size) {
    if (size > rest_.size()) throw Corruption("a record ends early");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }
  template <std::size_t N>
  std::array<char, N> array() {
    std::array<char, N> bytes{};
    std::copy_n(raw(N).data(), N, bytes.begin());
    return bytes;
  }
  std::string_view text() { return raw(number()); }
  std::vector<std::string> texts(std::uint64_t limit = UINT64_MAX, const char* what = "a list") {
    std::vector<std::string> list(count(limit, what));
    for (auto& item : list) item = text();
    return list;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  void expect_end() const {
    if (!rest_.empty()) throw Corruption("a record has bytes after its end");
  }

  // Returns `value`, or throws Corruption if it exceeds `limit`.
  static std::uint64_t within(std::uint64_t value, std::uint64_t limit, const char* what) {
    if (value <= limit) return value;
    throw Corruption(std::string(what) + " is " + std::to_string(value) + ", past the limit of " +
                     std::to_string(limit));
  }

 private:
  std::string_view rest_;
};

}  // namespace gcache
