#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gcache {

using Sink = std::function<void(std::string_view)>;

// Bytes in pieces that the reader owns, so that passing them on copies nothing.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  // Up to `most` (> 0) bytes, valid until the next call. Empty at the end, and only once all
  // checksums have held.
  virtual std::string_view next(std::size_t most) = 0;

  // Throws Damage if fewer are left. Memory grows with the bytes that arrive, not with `size`.
  std::string read(std::uint64_t size);
  void copy(std::uint64_t size, const Sink& sink);
  void expect_end();
};

class MemoryReader : public Reader {
 public:
  explicit MemoryReader(std::string bytes) : bytes_(std::move(bytes)) {}
  std::string_view next(std::size_t most) override;

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

}  // namespace gcache
