#include "cache/batch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

constexpr std::string_view batch_prefix = "batch-";
constexpr std::string_view staged_suffix = ".staged";
// Eviction removes up to one entry in this many beyond what it has to, so that a full store is
// seldom scanned.
constexpr std::size_t eviction_slack = 16;

// For each limit of the store, two counters let most commits skip a scan. `bound` is an upper bound
// on what the entries take, and is absent while no bound is known. Removals are not subtracted from
// it, because a concurrent scan may have left them out already. `added` is the sum of all that was
// ever added, from which a scan learns how much others added while it ran.
struct Gauge {
  const char* bound;
  const char* added;

  // Returns whether the store is known to keep to `limit` with `amount` added.
  bool add(CounterValues& counters, std::uint64_t amount, std::uint64_t limit) const {
    counters[added] += amount;
    return counters.contains(bound) && (counters[bound] += amount) <= limit;
  }
  // `before` are the counters as they were before the scan that found `total`.
  void set(CounterValues& counters, const CounterValues& before, std::uint64_t total) const {
    const std::uint64_t earlier = before.contains(added) ? before.at(added) : 0;
    counters[bound] = total + (counters[added] - std::min(counters[added], earlier));
  }
};
constexpr Gauge size_gauge{"bytes", "bytes added"};
constexpr Gauge file_gauge{"files", "files added"};

[[noreturn]] void throw_too_many(const FileQuota& quota) {
  throw OverLimit("it has more entries than fit the store's limit of " +
                  std::to_string(quota.limit()) + " files; raise GCACHE_MAX_FILES");
}

void remove_batch_directory(const std::string& directory) {
  if (rmdir(directory.c_str()) == 0) return;
  try {
    for_each_name(directory, [&](std::string_view name) {
      if (name.ends_with(staged_suffix)) remove_file(directory + "/" + std::string(name));
    });
  } catch (const Error&) {
    return;  // the next batch tries again
  }
  rmdir(directory.c_str());
}

// Adds 1 to `new_shards` if it has to create the directory.
bool rename_into_shard(const std::string& from, const std::string& to, std::uint64_t& new_shards) {
  // Another process may remove the new shard while it is still empty; see Store::trim_to.
  constexpr int max_attempts = 4;
  for (int attempt = 0; std::rename(from.c_str(), to.c_str()) != 0; ++attempt) {
    if (errno != ENOENT || attempt == max_attempts) return false;
    try {
      make_shared_directories(std::string(directory_of(to)));
    } catch (const Error&) {
      return false;
    }
    if (attempt == 0) ++new_shards;
  }
  return true;
}

}  // namespace

void clear_abandoned_batches(Store& store) {
  for_each_name(store.staging_directory(), [&](std::string_view name) {
    if (!name.starts_with(batch_prefix)) return;
    const auto token = parse_number(name.substr(batch_prefix.size()));
    const std::string directory = store.staging_directory() + "/" + std::string(name);
    if (!token || !Lease(store.lock_file(), *token).held() || !stamp_of(directory)) return;
    // Its owner may have published entries without counting them.
    store.counters().update([](CounterValues& counters) {
      counters.erase(size_gauge.bound);
      counters.erase(file_gauge.bound);
    });
    remove_batch_directory(directory);
  });
}

Batch::Batch(Store& store) : store_(store) {
  store.create();
  clear_abandoned_batches(store);
  std::random_device random;
  const std::uint64_t token = std::uniform_int_distribution<std::uint64_t>()(random);
  lease_.emplace(store.lock_file(), token);
  directory_ = store.staging_directory() + "/" + std::string(batch_prefix) + std::to_string(token);
  make_shared_directories(directory_, 2);
  sharing_.emplace(directory_);
}

Batch::~Batch() { remove_batch_directory(directory_); }

std::string Batch::staged_path(const EntryId& id) const {
  return directory_ + "/" + to_hex(view(id)) + std::string(staged_suffix);
}

void Batch::count(std::uint64_t bytes) {
  total_bytes_ += bytes;
  if (total_bytes_ > store_.max_bytes()) {
    throw OverLimit("it is larger than the store's limit of " + format_size(store_.max_bytes()) +
                    "; raise GCACHE_MAX_SIZE");
  }
}

void Batch::count_file(const EntryId& id) {
  const std::lock_guard guard(mutex_);
  files_.add(id);
  if (files_.total() <= store_.quota().for_entries()) return;
  files_.remove(id);
  throw_too_many(store_.quota());
}

void Batch::check_fits(const std::vector<EntryId>& ids) const {
  InodeCount files;
  for (const EntryId& id : ids) files.add(id);
  if (files.total() > store_.quota().for_entries()) throw_too_many(store_.quota());
}

void Batch::reserve(std::uint64_t count, const std::vector<EntryId>& spared) {
  if (!store_.quota().has_limit() || count == 0) return;
  // Each entry may need a shard of its own.
  const std::uint64_t files = count + std::min<std::uint64_t>(count, InodeCount::shards);
  const CounterValues counters = store_.counters().read();
  const auto bound = counters.find(file_gauge.bound);
  if (bound == counters.end() || bound->second + files > store_.quota().for_entries())
    make_room(counters, spared, files);
}

void Batch::add(EntryReader& entry, Packing packing) {
  const EntryId id = entry.summary().id;
  count_file(id);
  File file = File::open(staged_path(id), O_WRONLY | O_CREAT | O_EXCL);
  sharing_->apply(file);
  file.set_name("to " + store_.name());
  const std::uint64_t bytes = write_entry_file(file.writer(), entry, packing);
  file.close();
  const std::lock_guard guard(mutex_);
  staged_.push_back({.id = id, .is_stage = entry.summary().label.is_stage()});
  staged_bytes_ += bytes;
  count(bytes);
}

void Batch::keep(const EntryId& id) {
  const auto stored = store_.stored(id);
  count_file(id);
  const std::lock_guard guard(mutex_);
  kept_.push_back(id);
  if (stored) count(stored->bytes);
}

// Returns the number of inodes that the store has gained.
std::uint64_t Batch::publish() {
  std::uint64_t new_shards = 0;
  std::vector<std::string> created;
  for (const StoredEntry& entry : staged_) {
    std::string path = store_.path_of(entry.id, entry.is_stage);
    const bool is_new = access(path.c_str(), F_OK) != 0;
    if (!rename_into_shard(staged_path(entry.id), path, new_shards)) {
      const int cause = errno;
      for (const std::string& published : created) unlink(published.c_str());
      errno = cause;
      throw_errno("write", path);
    }
    if (is_new) created.push_back(std::move(path));
  }
  return created.size() + new_shards;
}

Tally Batch::commit() {
  // If the counters cannot be written, fail now, while there is still nothing to undo.
  store_.counters().update([](CounterValues&) {});
  const std::uint64_t new_files = publish();
  for (const EntryId& id : kept_) store_.touch(id);
  const FileQuota& quota = store_.quota();
  CounterValues before;
  bool fits = false;
  store_.counters().update([&](CounterValues& counters) {
    const bool has_space = size_gauge.add(counters, staged_bytes_, store_.max_bytes());
    const bool has_inodes = file_gauge.add(counters, new_files, quota.for_entries());
    fits = has_space && (has_inodes || !quota.has_limit());
    before = counters;
  });
  if (fits) return evicted_;
  std::vector<EntryId> ours = kept_;
  for (const StoredEntry& entry : staged_) ours.push_back(entry.id);
  make_room(before, std::move(ours), 0);
  return evicted_;
}

void Batch::make_room(const CounterValues& before, std::vector<EntryId> spared,
                      std::uint64_t extra_files) {
  const std::vector<StoredEntry> entries = store_.scan();
  std::uint64_t bytes = 0;
  InodeCount files;
  for (const StoredEntry& entry : entries) {
    bytes += entry.bytes;
    files.add(entry.id);
  }
  const std::uint64_t max_bytes = store_.max_bytes();
  const std::uint64_t max_files = store_.quota().for_entries();
  const auto is_over = [&](bool with_slack) {
    const auto lowered = [&](std::uint64_t limit) {
      return with_slack ? limit - limit / eviction_slack : limit;
    };
    return bytes > lowered(max_bytes) || files.total() + extra_files > lowered(max_files);
  };

  std::ranges::sort(spared);
  std::vector<StoredEntry> victims;
  std::size_t spare = is_over(false) ? entries.size() / eviction_slack : 0;
  for (const StoredEntry& entry : entries) {
    if (std::ranges::binary_search(spared, entry.id)) continue;
    if (!is_over(false) && (spare-- == 0 || !is_over(true))) break;
    bytes -= entry.bytes;
    files.remove(entry.id);
    victims.push_back(entry);
  }
  const Tally removed = store_.remove(victims);
  evicted_ = {evicted_.entries + removed.entries, evicted_.bytes + removed.bytes,
              evicted_.stages + removed.stages};
  store_.trim_to(store_.quota());
  store_.counters().update([&](CounterValues& counters) {
    size_gauge.set(counters, before, bytes);
    // Without a limit the empty shards stay, and `files` has not counted them.
    if (store_.quota().has_limit()) {
      file_gauge.set(counters, before, files.total());
    } else {
      counters.erase(file_gauge.bound);
    }
  });
}

}  // namespace gcache
