// The limits of the file formats. Readers throw Corruption past them, so writers must never exceed
// them. gcache-jkt(5) states the same figures.
#pragma once

#include <cstdint>

namespace gcache::limits {

constexpr std::uint64_t entry_bytes = std::uint64_t{2} << 30;
constexpr std::uint64_t head_bytes = 256 << 20;
constexpr std::uint64_t label_text_bytes = 1024;
constexpr std::uint64_t list_items = 65536;  // arguments, sources, outputs or attachments
constexpr std::uint64_t dependencies = 250'000;
constexpr std::uint64_t manifest_path_bytes = 64 << 20;  // of all dependencies together

constexpr std::uint64_t file_entries = 1'000'000;
constexpr std::uint64_t index_bytes = 128 << 20;
constexpr std::uint64_t block_bytes = 16 << 20;

}  // namespace gcache::limits
