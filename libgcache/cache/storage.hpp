#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/non_copyable.hpp"
#include "cache/entry.hpp"

namespace gcache {

// A place that entries can be read from: the store, a .jkt file or a remote. Implementations are
// thread-safe, except for TierConnection. Their functions throw Error if the storage cannot be
// read.
class Storage : NonCopyable {
 public:
  virtual ~Storage() = default;

  // Returns the name of the storage for use in messages.
  [[nodiscard]] virtual std::string name() const = 0;
  // Returns the summaries of all entries, in the order of comes_before.
  virtual std::shared_ptr<const std::vector<Summary>> list() = 0;
  // Returns the entries that may match a request with this key, likeliest first. The caller still
  // has to compare the whole key and check the manifest.
  virtual std::vector<EntryId> find(const Digest& key) = 0;
  // Returns the entries that find() would, less those that `sieve` removes from the list. It may
  // get that list in any order, so that a storage need not rank the entries that are removed.
  using Sieve = std::function<void(std::vector<EntryId>&)>;
  virtual std::vector<EntryId> find_sifted(const Digest& key, const Sieve& sieve) {
    std::vector<EntryId> ids = find(key);
    sieve(ids);
    return ids;
  }
  // Returns a reader whose head has been checked against `id`, or std::nullopt if the entry does
  // not exist or has just been removed. Throws Corruption if the head is bad.
  virtual std::optional<EntryReader> open(const EntryId& id) = 0;
  // Call this when an entry has proved corrupt. Returns true if the storage has discarded the entry
  // and the rest of it can still be used.
  virtual bool discard_corrupt(const EntryId& id) = 0;
  // Call this before warning about the storage. Returns false if the warning should be left out,
  // because this or another process has recently given one.
  virtual bool claim_warning() { return true; }
};

// A helper for implementations of Storage::open. Opens an entry, and throws Corruption unless it
// matches `listed`, the summary that the index has for it.
inline EntryReader open_listed(std::function<std::unique_ptr<Reader>()> open,
                               const Summary& listed) {
  EntryReader entry(std::move(open));
  if (entry.summary() != listed) throw Corruption("an entry is not the one that is listed");
  return entry;
}

}  // namespace gcache
