// How the processes under one `gcache run` tell it of their compiles.
#pragma once

#include <set>
#include <string>

#include "base/file.hpp"
#include "cache/ledger.hpp"

namespace gcache {

constexpr const char* journal_variable = "GCACHE_JOURNAL";
// A .jkt file that serves hits in place.
constexpr const char* cache_file_variable = "GCACHE_FILE";

struct RunTotals {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t uncached = 0;
  std::uint64_t milliseconds_saved = 0;
  // Compiles that left no entry.
  std::uint64_t unstored = 0;
  // The source and the reason of the first compile that was no hit.
  std::string first_cause;
  // In hexadecimal.
  std::set<std::string> used_ids;
};

// It is in memory and reached through /proc, so it needs no disk, and no descriptor that a program
// could close.
class Journal {
 public:
  Journal();

  [[nodiscard]] std::string path() const;
  [[nodiscard]] RunTotals totals() const;
  // To the journal of a run around this one, if there is one.
  void pass_on() const;

 private:
  File file_;
};

// Does nothing if the environment names no journal, or its run has ended.
void add_to_journal(const Event& event);

}  // namespace gcache
