// Saves, merges, loads and verifies entries in bulk. Entries are streamed, so memory use does not
// grow with their total size.
//
// These functions discard and skip a corrupt entry of the store. Corruption in a .jkt file throws
// Error, as does a failure to read or write.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "cache/store.hpp"
#include "jkt/archive.hpp"
#include "jkt/writer.hpp"

namespace gcache::jkt {

// Receives the number of uncompressed bytes done so far, and the total. It may be empty. load()
// calls it from several threads, but never from two at once.
using Progress = std::function<void(std::uint64_t, std::uint64_t)>;

// The entries that write_union takes from one storage, which the Selection does not own.
struct Selection {
  Storage* storage = nullptr;
  std::function<bool(const Summary&)> wanted;  // selects every entry if it is empty
  // If set, edits each entry before it is written, and must not change the entry's id. If it throws
  // Untrusted, so does write_union, unless another selection has an acceptable duplicate.
  std::function<void(Entry&, Origin)> change = {};
  // True if the storage is the file that is being replaced. Its blocks before the first change are
  // then copied without being compressed again.
  bool is_former = false;
};

// Writes the union of the selections to `out` as a .jkt file. Among duplicates, it keeps the entry
// with the most signatures and then the lowest payload digest, and merges the others into it (see
// cache/duplicates.hpp).
Written write_union(const std::vector<Selection>& selections, const File& out,
                    const Progress& progress, std::uint64_t block_size = default_block_size);

// Merges a file into the store in one Batch, so that either all of its entries are added or none.
// Other entries may be evicted to make room. Throws Error if the file's entries by themselves
// exceed a limit of the store.
Loaded load(Archive& file, Store& store, const Progress& progress);

// Reads every byte of every entry, and counts those that are intact. Signatures are counted, but
// not verified.
Verified verify(Storage& storage, const Progress& progress);

// Returns the numbers of entries and of stages in a file, and the file's size.
Tally tally_of(Archive& file);

// Opens an entry, calls `use` on it, and returns true if that completed. Returns false if the entry
// is gone, or if it is corrupt and the storage has discarded it. If the storage cannot discard a
// corrupt entry, throws an Error that names the storage.
bool with_entry(Storage& storage, const EntryId& id, const std::function<void(EntryReader&)>& use);

}  // namespace gcache::jkt
