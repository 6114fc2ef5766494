#pragma once

#include "jkt/transfer.hpp"
#include "session/session.hpp"

namespace gcache {

// Returns which entries of `storage` go into a file, and how they are changed on the way: their
// sources may be removed, and they may be signed. The result refers to all three arguments, which
// must outlive it. Throws a usage error for an unknown architecture or compiler in `options`.
jkt::Selection selection_of(Storage& storage, const WriteOptions& options, Trust& trust);

// Writes the union of what selection_of has returned. With WriteOptions::without_sources, it leaves
// out and counts the entries whose outputs may have source text.
Written write_selections(std::vector<jkt::Selection> selections, const WriteOptions& options,
                         const File& out, const jkt::Progress& progress);

inline bool has_filters(const WriteOptions& options) {
  return !options.archs.empty() || !options.compilers.empty();
}
// Returns whether `file` exists and has contents that replacing it would lose. Filters that match
// nothing, as after a typing error, must not empty such a file.
bool is_worth_keeping(const std::string& file, const JktFiles& files);

// Returns the line that says which private entries a save has left out, or an empty string.
std::string describe_private(const Written& written);

// Implements Cache::save. gcache/gcache.hpp has the contract. A merge leaves out the file's
// entries that are in `superseded`.
Written save_store(Session& session, const std::string& file, const SaveOptions& options,
                   const std::set<EntryId>& superseded = {});

}  // namespace gcache
