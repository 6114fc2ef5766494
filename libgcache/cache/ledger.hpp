#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "gcache/reports.hpp"

namespace gcache {

// One compile, as the ledger is told of it.
struct Event {
  Outcome outcome = Outcome::miss;
  Label label;
  std::string source;  // as the user named it
  std::optional<EntryId> id;
  std::string reason;
  std::string uncached_reason;  // the counter that goes up, from a fixed set
  std::uint64_t milliseconds_saved = 0;
  std::uint64_t stage_hits = 0;
  std::uint64_t stage_misses = 0;
  bool met_fault = false;
  bool came_from_remote = false;
  bool went_to_remote = false;
};

// In Unix seconds.
struct RemoteHealth {
  // Tells one remote's from another's.
  std::uint64_t remote = 0;
  std::uint64_t down_until = 0;
  std::uint64_t read_only_until = 0;
  std::uint64_t quiet_until = 0;
};

// All that a store knows beside its entries: counters, which entries were used, what became of the
// latest compiles. None of it decides a hit, so readers skip what is damaged. A change takes one
// lock, for microseconds.
class Ledger {
 public:
  using Holds = std::function<bool(const EntryId&)>;

  // `holds` says whether the store still has an entry.
  Ledger(std::string folder, Holds holds) : folder_(std::move(folder)), holds_(std::move(holds)) {}

  void record(const Event& event);
  void record_loaded(const std::vector<Summary>& entries);
  // Restarts the counters and the set of used entries.
  void zero();

  // Fills in the counters alone.
  [[nodiscard]] Status counters() const;
  [[nodiscard]] std::set<EntryId> used() const;
  // Entries lately used or loaded that have this name, latest first. They may be gone.
  [[nodiscard]] std::vector<EntryId> latest_named(const std::string& name, std::size_t most) const;
  // Oldest first.
  [[nodiscard]] std::vector<Decision> history(std::size_t most) const;

  // `zero` clears it too.
  [[nodiscard]] RemoteHealth remote_health() const;
  void change_remote_health(const std::function<void(RemoteHealth&)>& change);

  // A figure that the store's size does not exceed, which spares most compiles a scan. Removals are
  // not subtracted, as that would race with a scan that has already missed them.
  struct Size {
    std::optional<std::uint64_t> at_most;
    std::uint64_t ever_added = 0;
  };
  Size add_bytes(std::uint64_t bytes);
  // `bytes` is what a scan found that began at `before`.
  void set_size(std::uint64_t bytes, const Size& before);
  void forget_size();

 private:
  using Counters = std::map<std::string, std::uint64_t>;

  [[nodiscard]] Counters read() const;
  // Runs `change` under the lock.
  void update(const std::function<void(Counters&)>& change);
  void append_uses(Counters& counters, const std::string& records);
  void compact_uses(bool keep_used);

  std::string folder_;
  Holds holds_;
};

}  // namespace gcache
