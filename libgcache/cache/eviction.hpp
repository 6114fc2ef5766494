// Decides which entries a full store gives up.
//
// A stage saves time only after a miss, and the stages of a compile can be many times its size. So
// stages go before the compiles that are in use. If they also went before all others, a store that
// is full of last year's compiles would never keep a stage again. So a stage ranks as if it had
// last been used two weeks earlier than it was, and a compile is in use for as long.
#pragma once

#include <cstdint>
#include <vector>

#include "cache/store.hpp"

namespace gcache {

// Sorts the entries so that the first to be evicted comes first. Returns the position from which
// on all are whole compiles in use.
std::size_t sort_for_eviction(std::vector<StoredEntry>& entries);

// What some entries take of a store, or may take.
struct Space {
  std::uint64_t bytes = 0;
  std::uint64_t files = 0;

  [[nodiscard]] bool fits(const Space& limit) const {
    return bytes <= limit.bytes && files <= limit.files;
  }
  // Returns this less one part in `parts`.
  [[nodiscard]] Space less_one_in(std::uint64_t parts) const {
    return {bytes - bytes / parts, files - files / parts};
  }
};

// Returns how much of `limit` the compiles in use can take while stages are still worth storing.
// Beyond that, the store would have to be scanned for each few stages, only to evict them again.
inline Space limit_with_stages(const Space& limit) { return limit.less_one_in(32); }

struct Eviction {
  std::vector<StoredEntry> victims;
  Space left;
  bool has_room_for_stages = true;
};

// Chooses what has to go for `entries` to fit `limit`, and if there is any, somewhat more, so that
// a full store is seldom scanned. Of the entries in `wanted`, only stages are chosen, and only as
// many as must be.
Eviction plan_eviction(std::vector<StoredEntry> entries, const Space& limit,
                       std::vector<EntryId> wanted);

}  // namespace gcache
