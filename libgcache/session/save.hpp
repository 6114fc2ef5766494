#pragma once

#include "jkt/transfer.hpp"
#include "session/session.hpp"

namespace gcache {

// Returns which entries of `storage` go into a file, and how they are changed on the way: their
// sources may be removed, and they may be signed. The result refers to all three arguments, which
// must outlive it. Throws a usage error for an unknown architecture or compiler in `options`.
jkt::Selection selection_of(Storage& storage, const WriteOptions& options, Trust& trust);

// Implements Cache::save. gcache/gcache.hpp has the contract. A merge leaves out the file's
// entries that are in `superseded`.
Written save_store(Session& session, const std::string& file, const SaveOptions& options,
                   const std::set<EntryId>& superseded = {});

}  // namespace gcache
