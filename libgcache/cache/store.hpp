#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "cache/collection.hpp"
#include "cache/digest_memo.hpp"
#include "cache/ledger.hpp"

namespace gcache {

struct StoredEntry {
  EntryId id{};
  std::uint64_t bytes = 0;
  std::int64_t last_used = 0;
};

// The folder that compiles read and update; gcache-jkt(5) shows what is in it. Entries are read
// without a lock, and come in only through a Batch. Nothing is created before the first write.
class Store : public Collection {
 public:
  Store(const std::string& folder, std::uint64_t max_bytes);

  [[nodiscard]] std::string name() const override { return "the store " + folder_; }
  std::shared_ptr<const std::vector<Summary>> list() override;
  std::vector<EntryId> find(const Digest& key) override;
  std::optional<EntryReader> open(const EntryId& id) override;
  bool heal(const EntryId& id) override;

  [[nodiscard]] bool enabled() const;
  void set_enabled(bool enabled);

  // Least recently used first.
  [[nodiscard]] std::vector<StoredEntry> scan() const;
  // Marks an entry as used now.
  void touch(const EntryId& id) const;
  // Counts those that were still there.
  Tally remove(const std::vector<StoredEntry>& entries) const;

  [[nodiscard]] std::string path_of(const EntryId& id) const;
  [[nodiscard]] std::string lock_file() const { return inner_ + "/locks"; }
  [[nodiscard]] std::string staging_folder() const { return inner_ + "/staging"; }
  [[nodiscard]] std::uint64_t max_bytes() const { return max_bytes_; }
  // How many damaged entries this object has dropped.
  [[nodiscard]] std::uint64_t healed() const { return healed_; }
  void create() const;
  Ledger& ledger() { return ledger_; }
  DigestMemo& memo() { return memo_; }

 private:
  [[nodiscard]] std::vector<EntryId> ids_in(const std::string& shard,
                                            std::string_view prefix) const;
  [[nodiscard]] std::vector<EntryId> all_ids() const;
  [[nodiscard]] std::vector<StoredEntry> by_last_use(const std::vector<EntryId>& ids) const;
  [[nodiscard]] File open_file(const EntryId& id) const;

  std::string folder_;
  std::string inner_;
  std::uint64_t max_bytes_;
  std::atomic<std::uint64_t> healed_ = 0;
  Ledger ledger_;
  DigestMemo memo_;
};

}  // namespace gcache
