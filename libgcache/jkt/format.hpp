// The frames around a .jkt's data; gcache-jkt(5) is the specification.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "cache/entry.hpp"

namespace gcache::jkt {

constexpr std::uint32_t version = 1;
constexpr std::size_t header_bytes = 24;

struct Block {
  std::uint64_t frame_size = 0;
  Digest frame_digest{};
  std::uint64_t offset = 0;  // in the file; not stored
};

// The encoded entries, one after another, are cut into blocks of `block_size` bytes.
struct Index {
  std::uint64_t block_size = 0;
  std::vector<Block> blocks;
  std::vector<Summary> entries;
  std::uint64_t data_size = 0;  // of all entries; not stored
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
