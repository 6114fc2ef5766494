#pragma once

#include <functional>
#include <set>
#include <span>

#include "cache/counter_file.hpp"
#include "cache/entry.hpp"

namespace gcache {

// Records which entries of a store were used or loaded, and in what order. `gcache save --used`
// reads it, and so does `gcache why`, to find the entries that resemble a miss. It never decides a
// hit. Reading takes no lock, and is thread-safe.
class UseLog {
 public:
  // `holds` returns whether the store still has an entry.
  UseLog(std::string directory, std::function<bool(const EntryId&)> holds)
      : directory_(std::move(directory)), holds_(std::move(holds)) {}

  // Returns the entries that were hit or compiled since the last `compact(false)`.
  [[nodiscard]] std::set<EntryId> used() const;
  // Returns up to `most` recent entries with this name, latest first. They may no longer exist.
  // Stages are not among them.
  [[nodiscard]] std::vector<EntryId> latest_named(const std::string& name, std::size_t most) const;

  // Appends a record for each entry. `compiled` is true for entries that were hit or compiled, and
  // false for those that were only loaded.
  //
  // Call append() and compact() only inside CounterFile::update, whose lock guards the log. Both
  // throw Error.
  void append(CounterValues& counters, std::span<const Summary> entries, bool compiled) const;
  // Drops duplicate records, and those of removed entries. Unless `keep_used` is true, no entry
  // counts as used afterwards.
  void compact(bool keep_used) const;

 private:
  std::string directory_;
  std::function<bool(const EntryId&)> holds_;
};

}  // namespace gcache
