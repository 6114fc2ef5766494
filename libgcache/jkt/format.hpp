// The header, index and trailer that surround the data blocks of a .jkt file. gcache-jkt(5) is the
// specification.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "cache/entry.hpp"

namespace gcache::jkt {

constexpr std::uint32_t version = 1;
constexpr std::size_t header_bytes = 24;

// The heads of all entries are concatenated into one stream, and their bodies into another. Heads
// repeat each other's manifests, whose digests compress only as repeats. If heads were spread among
// the bodies, every block would have to store those digests again.
enum Stream : std::uint8_t { heads = 0, bodies = 1 };
template <class T>
using PerStream = std::array<T, 2>;

// Returns how many bytes `entry` takes in each stream, before compression.
inline PerStream<std::uint64_t> stream_sizes(const Summary& entry) {
  return {entry.head_size, entry.size - entry.head_size};
}

// The index's record of one block, which is stored as one zstd frame.
struct Block {
  Stream stream = heads;
  std::uint64_t frame_size = 0;
  Digest frame_digest{};
  std::uint64_t offset = 0;  // in the file; computed from the sizes of the earlier blocks
};

// A file's table of contents. Each stream is cut into blocks of `block_size` uncompressed bytes, of
// which the last may be shorter. The entries are in the order of comes_before.
struct Index {
  std::uint64_t block_size = 0;
  std::vector<Block> blocks;  // in the order of the file
  std::vector<Summary> entries;
};

std::string encode_header();
// Checks `start`, the first header_bytes of the file `name`. Throws an Error that names the file if
// it is not a .jkt file that this version reads, and Corruption if its header is truncated or
// invalid.
void check_header(std::string_view start, const std::string& name);

std::string encode_index(const Index& index);
// Throws Corruption if the index is malformed, out of order or inconsistent.
Index decode_index(std::string_view bytes, std::uint64_t entry_count);

// Returns the end of a file: the encoded `index`, compressed at `level`, followed by the trailer.
std::string encode_tail(std::string_view index, std::uint64_t entry_count, int level);
// Reads and verifies the trailer and the index, but no blocks. Throws Corruption for bad bytes, and
// Error for a failed read.
Index read_tail(const File& file);

}  // namespace gcache::jkt
