// Moving and checking entries in bulk. Memory does not grow with the entries' bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "cache/store.hpp"
#include "jkt/archive.hpp"
#include "jkt/writer.hpp"

namespace gcache::jkt {

// Uncompressed bytes done, of a total.
using Progress = std::function<void(std::uint64_t, std::uint64_t)>;

struct Selection {
  Collection* collection = nullptr;
  std::function<bool(const Summary&)> wanted;  // all, if empty
  // Must keep the id, and holds the entry in memory. If it throws Untrusted, so does the union,
  // unless another selection has the entry too.
  std::function<void(Entry&, Origin)> change = {};
};

// Writes the union of the selections. Of entries with one id, that with the most signatures and
// then the lowest payload digest stays, and inherits from the others.
Written write_union(const std::vector<Selection>& selections, const File& out,
                    const Progress& progress, std::uint64_t block_size = default_block_size);

// Merges a file into the store, wholly or not at all.
Loaded load(Archive& file, Store& store, const Progress& progress);

// Reads every byte. Counts the sound entries.
Verified verify(Collection& collection, const Progress& progress);

// Calls `use` on the entry and says whether that went through. An entry that is gone, or damaged in
// a collection that heals, gives false; other damage refuses the collection.
bool with_entry(Collection& collection, const EntryId& id,
                const std::function<void(EntryReader&)>& use);

}  // namespace gcache::jkt
