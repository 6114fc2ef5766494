// The journal through which the processes under one `gcache run` report their compiles to it.
#pragma once

#include <set>
#include <string>

#include "base/file.hpp"
#include "cache/event.hpp"

namespace gcache {

// The compiles that did not hit, apart from those that failed. A failure is never stored, and a
// program may cause one on purpose, to find out whether a header exists.
struct Shortfall {
  std::uint64_t compiles = 0;
  // The source of the first one, and the reason why it did not hit.
  std::string first_cause;
};

struct RunTotals {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t uncached = 0;
  std::uint64_t milliseconds_saved = 0;
  // The number of compiles that could have been stored, but were not.
  std::uint64_t unstored = 0;
  Shortfall shortfall;
  // The ids of the entries that the run hit or stored.
  std::set<EntryId> used_ids;
  // The ids of the stages that it hit or stored, or that its entries were made from. The last kind
  // need not exist anywhere.
  std::set<EntryId> used_stages;
  std::set<std::string> warnings;
  // The number of a plan's rules that have fitted some code.
  std::uint64_t fitted_rules = 0;
};

// A file with one line for each compile. It is held in memory and other processes open it through
// /proc, so it needs neither a disk nor an inherited descriptor, which the program might close. It
// lasts as long as this object.
class Journal {
 public:
  Journal();

  // Returns the path by which other processes open the journal. They find it in GCACHE_JOURNAL.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] RunTotals totals() const;
  // Appends all lines to the journal of the enclosing `gcache run`, if runs are nested.
  void pass_on() const;

 private:
  File file_;
};

// Appends `event` to the journal that GCACHE_JOURNAL names. It does nothing if that variable is not
// set or the run has ended. The event of a stage is not counted as a compile. Any number of threads
// and processes may call it at once. Throws Error if the write fails.
void add_to_journal(const Event& event);

// Has `gcache run` print a warning when it ends; Triton and JAX drop what a compiler's
// process prints. Of warnings that differ only after their last colon, one is kept. Returns false
// if there is no journal.
bool warn_through_journal(const std::string& message);
// Notes that a rule of a plan has fitted. That drops all warnings that begin with `rule`, earlier
// and later ones alike.
void note_fitted_rule(const std::string& rule);

}  // namespace gcache
