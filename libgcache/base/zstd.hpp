#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/codec.hpp"
#include "base/file.hpp"
#include "base/stream.hpp"

namespace gcache {

// One frame with its size and a checksum. `window_log` 0 leaves the window to the level.
std::string compress(std::string_view bytes, int level, int window_log = 0);
// Throws Damage unless `frame` holds exactly `size` bytes.
std::string decompress(std::string_view frame, std::size_t size);

// Writes one checksummed frame of exactly `size` bytes, piece by piece. A thread has one at a time.
class FrameWriter {
 public:
  FrameWriter(Sink sink, std::uint64_t size, int level);
  void write(std::string_view bytes);

 private:
  Sink sink_;
  std::uint64_t left_;
};

// Reads the one frame that runs from the position of `file` to its end.
std::unique_ptr<Reader> read_frame(File file, std::uint64_t frame_size);

// A frame that zstd tools pass over (RFC 8878, section 3.1.2).
constexpr std::uint32_t skippable_magic = 0x184D2A57;
constexpr std::size_t skippable_overhead = 8;
std::string skippable_frame(std::string_view content);
std::string_view skippable_content(Decoder& in);

}  // namespace gcache
