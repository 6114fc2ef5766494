// Adds what one `gcache run` has used to its cache file.
#pragma once

#include <string>

#include "frameworks/carrier.hpp"
#include "session/child.hpp"
#include "session/journal.hpp"
#include "session/session.hpp"

namespace gcache {

// How long the last save of a run waits. The program's work is done, and the user has not asked to
// wait for the cache.
std::chrono::milliseconds final_save_timeout(const Settings& settings);

// Returns the sorted ids of a file, which may be null.
std::vector<EntryId> ids_in(const jkt::Archive* file);

struct Recording {
  // The cache file, and the local copy of it that serves hits. They differ for a URL.
  std::string file;
  std::string copy;
  const RunTotals& totals;
  // Null if nothing is carried.
  const frameworks::Carrier* carrier = nullptr;
  // The entries that the file is to lose unless the run has used them; see ids_in(). Others may
  // have been added by another run meanwhile.
  std::vector<EntryId> prunable = {};
};

struct RecordingResult {
  // These count neither stages nor indexes.
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
};

// A problem is only a warning.
RecordingResult add_to_file(Session& session, const Recording& recording, Printer warning);

// Copies the compiles that have hit in the file into the store, so that `gcache save` has all that
// the run has used. A failure is ignored, as the file still has them.
void keep_hits_in_store(Session& session, const Recording& recording);

}  // namespace gcache
