// An entry as the store keeps it: its summary and origin in a skippable frame, then one zstd frame.
#pragma once

#include <cstdint>

#include "base/file.hpp"
#include "cache/entry.hpp"

namespace gcache {

// A tight entry is a tenth to a quarter smaller, and takes about a millisecond for each 10 KB.
enum class Packing { fast, tight };
// Tight, if that takes at most about a fiftieth of the compile's time.
inline Packing packing_for(const Summary& made) {
  return made.size / 150 <= made.compile_milliseconds ? Packing::tight : Packing::fast;
}

// Returns the size of the file.
std::uint64_t write_entry_file(const File& file, EntryReader& entry,
                               Packing packing = Packing::fast);

// Both throw Damage, also if the file holds another entry than `id`.
Summary read_entry_summary(const File& file, const EntryId& id);
EntryReader read_entry_file(File file, const EntryId& id);

}  // namespace gcache
