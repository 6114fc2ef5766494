#include "base/stream.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace gcache {

std::string Reader::read(std::uint64_t size) {
  std::string bytes;
  bytes.reserve(std::min<std::uint64_t>(size, 32 << 20));
  copy(size, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void Reader::copy(std::uint64_t size, const Sink& sink) {
  while (size > 0) {
    const std::string_view piece = next(size);
    if (piece.empty()) throw Corruption("the data ends early");
    sink(piece);
    size -= piece.size();
  }
}

void Reader::expect_end() {
  if (!next(1).empty()) throw Corruption("there is data after the end");
}

}  // namespace gcache
