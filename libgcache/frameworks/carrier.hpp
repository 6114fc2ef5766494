// Restores the frameworks' caches before a program starts, and publishes what they add to them.
//
// These compiles are not observed, so the promise is weaker than for other entries: an item is
// served under the framework's own key, in an equal environment. gcache-frameworks(7) has the
// rules.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <set>

#include "cache/batch.hpp"
#include "cache/tier.hpp"
#include "cache/trust.hpp"
#include "frameworks/carried_cache.hpp"
#include "frameworks/index.hpp"
#include "frameworks/work_directory.hpp"
#include "jkt/archive.hpp"

namespace gcache::frameworks {

struct CarryOptions {
  // Whether to carry all_frameworks().
  bool frameworks = false;
  bool bytecode = false;
  // Whether to use new directories even where the user has chosen others.
  bool cold = false;
  // The values of --carry and of --depends-on.
  std::vector<std::string> directories = {};
  std::vector<std::string> depends_on = {};

  [[nodiscard]] bool carries_anything() const {
    return frameworks || bytecode || !directories.empty();
  }
};

struct CarryTotals {
  std::uint64_t restored = 0;
  std::uint64_t compiled = 0;
  // The first item that was compiled, and why it was not restored.
  std::string first_cause;
  // Whether the file, or without one the program's index, has any item at all.
  bool knows_items = false;
  // The store's entries that the run has restored or published, in hexadecimal.
  std::set<std::string> used_ids;
  // The entries of items that now have a later version.
  std::set<EntryId> superseded;
};

// A problem with the cache never throws, but goes to `warn`, possibly from another thread. Only one
// thread may use a Carrier at a time.
class Carrier : NonCopyable {
 public:
  // All of these must outlive the Carrier. `tier` may be null.
  struct Cache {
    Store& store;
    Tier* tier;
    Trust& trust;
    std::chrono::milliseconds remote_timeout;
    std::function<void(const std::string&)> warn;
  };

  // Throws Error if there is no temporary directory, or a path of `depends_on` cannot be read.
  Carrier(const CarryOptions& options, std::vector<std::string> command, Cache cache);

  // Returns what the program needs in its environment.
  [[nodiscard]] const Variables& variables() const { return variables_; }

  // Writes every item of this environment that `file` has, which may be null. With `uses_index`, it
  // also writes those that this program has left in the store and at the remote. Call it once.
  void restore(std::unique_ptr<jkt::Archive> file, bool uses_index);

  enum class Moment { running, exited, killed };
  // Adds the new items to the store and the remote, and returns how many there were. While the
  // program is running, an item is taken only if it is as it was at the call before.
  std::size_t publish(Moment moment);

  [[nodiscard]] const CarryTotals& totals() const { return totals_; }

 private:
  using Candidates = std::map<std::string, std::vector<StoredItem>>;

  // These are in restore.cpp.
  struct Restoring;
  std::vector<StoredItem> stored_items(bool uses_index);
  void restore_cache(CarriedCache& cache, const Candidates& candidates);
  void restore_item(Restoring& run, const std::string& name, std::vector<StoredItem> versions,
                    jkt::Archive* file);
  void claim_room(Restoring& run, const std::vector<StoredItem>& versions);
  void note_restored(Restoring& run, const std::string& name, const Digest& key, StoredItem item);
  void record_restored(Restoring& run);
  std::optional<Entry> read_newest(std::vector<StoredItem>& versions, const Digest& key,
                                   jkt::Archive* file, Batch* batch);
  // These are in publish.cpp.
  std::size_t publish_cache(CarriedCache& cache, Moment moment, ItemIndex& added);
  std::optional<Entry> entry_of(CarriedCache& cache, const std::string& name,
                                const ItemFiles& item);
  std::string explain(const CarriedCache& cache, const Request& request);
  Entry extended_index(Storage& storage, const ItemIndex& added) const;
  void add_to_local_index(const ItemIndex& added);

  // Runs `step`, and turns any exception into a warning.
  void tolerate(const std::function<void()>& step) const;
  // Calls `use` with a new connection to the remote, unless there is none or it is paused.
  void with_remote(const std::function<void(TierConnection&)>& use) const;

  Cache cache_;
  Environment environment_;
  WorkDirectory work_;
  std::list<CarriedCache> caches_;
  Variables variables_;
  std::unique_ptr<jkt::Archive> file_;
  // Guards `totals_` and the maps of each CarriedCache against the threads of one call.
  std::mutex mutex_;
  CarryTotals totals_;
  // When to stop fetching items from the remote.
  std::chrono::steady_clock::time_point remote_deadline_;
};

}  // namespace gcache::frameworks
