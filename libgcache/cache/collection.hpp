#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/entry.hpp"

namespace gcache {

// Wherever entries are kept: the store, or a .jkt read in place. Safe to use from many threads.
class Collection {
 public:
  Collection() = default;
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  virtual ~Collection() = default;

  // For messages.
  [[nodiscard]] virtual std::string name() const = 0;
  // In the order of comes_before.
  virtual std::shared_ptr<const std::vector<Summary>> list() = 0;
  // The entries that may answer a request with this key, likeliest first.
  virtual std::vector<EntryId> find(const Digest& key) = 0;
  // Nothing if there is no such entry (any more). The head has been checked against the id.
  virtual std::optional<EntryReader> open(const EntryId& id) = 0;
  // Called when an entry has proved damaged. True if the collection has dropped it and is sound.
  virtual bool heal(const EntryId& id) = 0;
  // Called before a warning about it. False if another process has given one.
  virtual bool claim_warning() { return true; }
};

// For implementations of Collection::open: `listed` is what the index says of these bytes.
inline EntryReader open_listed(std::unique_ptr<Reader> bytes, const Summary& listed) {
  EntryReader entry(std::move(bytes));
  if (entry.summary() != listed) throw Damage("an entry is not the one that is listed");
  return entry;
}

}  // namespace gcache
