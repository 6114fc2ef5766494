// The frames around a .jkt's data; gcache-jkt(5) is the specification.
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

// The entries' heads, one after another, make one stream and their bodies another. Heads repeat
// each other's lists of headers, whose digests do not compress; among bodies, each block would pay
// for them anew.
enum Stream : std::uint8_t { heads = 0, bodies = 1 };
template <class T>
using PerStream = std::array<T, 2>;

inline PerStream<std::uint64_t> stream_sizes(const Summary& entry) {
  return {entry.head_size, entry.size - entry.head_size};
}

struct Block {
  Stream stream = heads;
  std::uint64_t frame_size = 0;
  Digest frame_digest{};
  std::uint64_t offset = 0;  // in the file; not stored
};

// Each stream is cut into blocks of `block_size` bytes.
struct Index {
  std::uint64_t block_size = 0;
  std::vector<Block> blocks;  // in the order of the file
  std::vector<Summary> entries;
};

std::string encode_header();
// Throws an Error that names `name` if `start` is not the start of a file that this version reads.
void check_header(std::string_view start, const std::string& name);

std::string encode_index(const Index& index);
Index decode_index(std::string_view bytes, std::uint64_t entry_count);

// The index's frame and the trailer.
std::string encode_tail(std::string_view index, std::uint64_t entry_count, int level);
// Throws Damage.
Index read_tail(const File& file);

}  // namespace gcache::jkt
