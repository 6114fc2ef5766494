// The primitives of every binary format here; gcache-jkt(5) specifies them. The decoder trusts no
// size: nothing is allocated for a length or count that the bytes at hand cannot back.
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

class Encoder {
 public:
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
    throw Damage("a number is too long");
  }
  // `what` names the quantity in the refusal.
  std::uint64_t number(std::uint64_t limit, const char* what) {
    return within(number(), limit, what);
  }
  // The length of a list whose items take at least one byte each.
  std::size_t count(std::uint64_t limit, const char* what) {
    const std::uint64_t value = number(limit, what);
    if (value > rest_.size()) throw Damage("a record ends early");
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
    if (size > rest_.size()) throw Damage("a record ends early");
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
  std::vector<std::string> texts(std::uint64_t limit, const char* what) {
    std::vector<std::string> list(count(limit, what));
    for (auto& item : list) item = text();
    return list;
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  void expect_end() const {
    if (!rest_.empty()) throw Damage("a record has bytes after its end");
  }

  static std::uint64_t within(std::uint64_t value, std::uint64_t limit, const char* what) {
    if (value <= limit) return value;
    throw Damage(std::string(what) + " is " + std::to_string(value) + ", past the limit of " +
                 std::to_string(limit));
  }

 private:
  std::string_view rest_;
};

}  // namespace gcache
