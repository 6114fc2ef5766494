#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/sha256.hpp"
#include "base/stamp.hpp"

namespace gcache {

// Remembers the digests of files by their stamps, so that checking a header costs one `stat`.
//
// It is one sorted table for each boot of each machine, read whole and written whole. Every record
// carries a hash of the stamp and the digest, so damage or a lost update only costs hashing a file
// again. Safe to use from many threads.
class DigestMemo {
 public:
  explicit DigestMemo(std::string folder) : folder_(std::move(folder)) {}

  // The digest of the regular file at `path`, which has `stamp`. Nothing if it cannot be read, or
  // does not have that stamp before and after the reading.
  std::optional<Digest> digest(const std::string& path, const Stamp& stamp);

  // Whether `digest` would answer without reading.
  bool knows(const Stamp& stamp) { return recall(stamp).has_value(); }

  // Writes what was learnt, if anything. Never fails: the memo only saves time.
  void save();

 private:
  struct Record {
    std::uint64_t file;  // device and inode, mixed
    std::uint64_t proof;
    std::int64_t learnt;
    Digest digest;
  };

  std::optional<Digest> recall(const Stamp& stamp);
  std::vector<Record>::iterator position_of(const Stamp& stamp);
  void load_once();
  [[nodiscard]] std::vector<Record> read_table() const;
  void remove_old_tables() const;

  std::string folder_;
  std::mutex mutex_;
  std::optional<std::string> path_;  // set by load_once; empty if this machine has no name
  std::vector<Record> table_;
  std::vector<Record> learnt_;
};

}  // namespace gcache
