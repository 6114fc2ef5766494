#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/lease.hpp"
#include "cache/entry_file.hpp"
#include "cache/store.hpp"

namespace gcache {

class OverLimit : public Error {
 public:
  using Error::Error;
};

// Entries on their way into a store, all or none. They are written to a staging folder and
// published by rename. The folder is leased, so what a killed process leaves can be told from work
// in progress, and the next batch clears it.
class Batch {
 public:
  explicit Batch(Store& store);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  // Both are safe to call from many threads, and throw OverLimit as soon as the batch alone is
  // larger than the store may be.
  void add(EntryReader& entry, Packing packing = Packing::fast);
  // The store has this entry of the batch already.
  void keep(const EntryId& id);

  // Publishes, then evicts the least recently used of the other entries. Returns those.
  Tally commit();

 private:
  void count(std::uint64_t bytes);
  [[nodiscard]] std::string staged_path(const EntryId& id) const;
  void publish();
  Tally make_room(const Ledger::Size& before);

  Store& store_;
  std::optional<Lease> lease_;
  std::string folder_;
  std::mutex mutex_;
  std::vector<EntryId> staged_;
  std::vector<EntryId> kept_;
  std::uint64_t staged_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

// Removes what killed processes have left in the staging folder.
void clear_abandoned_batches(Store& store);

}  // namespace gcache
