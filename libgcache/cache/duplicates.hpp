// Chooses between duplicates, which are entries with the same id, and merges them. A store or a
// .jkt file can hold only one of them.
#pragma once

#include "cache/entry.hpp"

namespace gcache {

std::size_t count_signatures(const Entry& entry);

// The properties of an entry that decide which duplicate is kept.
struct Rank {
  // `head` need not have its outputs' bytes. `payload` comes from EntryReader::payload_digest.
  static Rank of(const Entry& head, const Digest& payload);

  // Returns whether this entry is kept in preference to `other`. The one with more signatures wins,
  // and in a tie the one with the lower digest.
  [[nodiscard]] bool outranks(const Rank& other) const;
  // Returns false if merge_duplicate is certain to add nothing to this entry from `other`.
  [[nodiscard]] bool may_gain_from(const Rank& other) const;

  std::size_t signatures = 0;
  // The number of sources whose text the entry holds.
  std::size_t sources = 0;
  Digest digest{};
};

// Gives `kept` the source texts of `dropped` if that has more of them, and the signatures of
// `dropped` if they are valid for `kept` too. Does nothing if the two have different keys.
void merge_duplicate(Entry& kept, const Entry& dropped);

}  // namespace gcache
