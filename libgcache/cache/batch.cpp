#include "cache/batch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/entry_file.hpp"

namespace gcache {
namespace {

constexpr std::string_view batch_prefix = "batch-";
constexpr std::string_view staged_suffix = ".staged";
// Eviction takes one entry in this many beyond need, so that a full store is seldom scanned.
constexpr std::size_t eviction_slack = 16;

void remove_batch_folder(const std::string& folder) {
  if (rmdir(folder.c_str()) == 0) return;
  try {
    for_each_name(folder, [&](std::string_view name) {
      if (name.ends_with(staged_suffix)) remove_file(folder + "/" + std::string(name));
    });
  } catch (const Error&) {
    return;  // the next batch tries again
  }
  rmdir(folder.c_str());
}

bool rename_into_shard(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) return true;
  if (errno != ENOENT) return false;
  if (mkdir(std::string(folder_of(to)).c_str(), 0777) != 0 && errno != EEXIST) return false;
  return std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace

void clear_abandoned_batches(Store& store) {
  for_each_name(store.staging_folder(), [&](std::string_view name) {
    if (!name.starts_with(batch_prefix)) return;
    const auto token = parse_number(name.substr(batch_prefix.size()));
    const std::string folder = store.staging_folder() + "/" + std::string(name);
    if (!token || !Lease(store.lock_file(), *token).held() || !stamp_of(folder)) return;
    // Its owner may have published entries without counting them.
    store.ledger().forget_size();
    remove_batch_folder(folder);
  });
}

Batch::Batch(Store& store) : store_(store) {
  store.create();
  clear_abandoned_batches(store);
  std::random_device random;
  const std::uint64_t token = std::uniform_int_distribution<std::uint64_t>()(random);
  lease_.emplace(store.lock_file(), token);
  folder_ = store.staging_folder() + "/" + std::string(batch_prefix) + std::to_string(token);
  make_folders(folder_);
}

Batch::~Batch() { remove_batch_folder(folder_); }

std::string Batch::staged_path(const EntryId& id) const {
  return folder_ + "/" + to_hex(view(id)) + std::string(staged_suffix);
}

void Batch::count(std::uint64_t bytes) {
  total_bytes_ += bytes;
  if (total_bytes_ > store_.max_bytes()) {
    throw OverLimit("it is larger than the store's limit of " + format_size(store_.max_bytes()) +
                    "; raise GCACHE_MAX_SIZE");
  }
}

void Batch::add(EntryReader& entry, Packing packing) {
  const EntryId id = entry.summary().id;
  File file = File::open(staged_path(id), O_WRONLY | O_CREAT | O_EXCL);
  file.set_name("to " + store_.name());
  const std::uint64_t bytes = write_entry_file(file, entry, packing);
  file.close();
  const std::lock_guard guard(mutex_);
  staged_.push_back(id);
  staged_bytes_ += bytes;
  count(bytes);
}

void Batch::keep(const EntryId& id) {
  const auto stamp = stamp_of(store_.path_of(id));
  const std::lock_guard guard(mutex_);
  kept_.push_back(id);
  if (stamp) count(stamp->size);
}

void Batch::publish() {
  std::vector<std::string> created;
  for (const EntryId& id : staged_) {
    std::string path = store_.path_of(id);
    const bool is_new = access(path.c_str(), F_OK) != 0;
    if (!rename_into_shard(staged_path(id), path)) {
      const int cause = errno;
      for (const std::string& published : created) unlink(published.c_str());
      errno = cause;
      throw_errno("write", path);
    }
    if (is_new) created.push_back(std::move(path));
  }
}

Tally Batch::commit() {
  // Fails, if the ledger cannot be written, while there is still nothing to undo.
  store_.ledger().add_bytes(0);
  publish();
  for (const EntryId& id : kept_) store_.touch(id);
  const Ledger::Size size = store_.ledger().add_bytes(staged_bytes_);
  return size.at_most && *size.at_most <= store_.max_bytes() ? Tally() : make_room(size);
}

Tally Batch::make_room(const Ledger::Size& before) {
  const std::vector<StoredEntry> entries = store_.scan();
  std::uint64_t total = 0;
  for (const StoredEntry& entry : entries) total += entry.bytes;
  const bool over_limit = total > store_.max_bytes();

  std::vector<EntryId> ours = staged_;
  ours.insert(ours.end(), kept_.begin(), kept_.end());
  std::sort(ours.begin(), ours.end());
  std::vector<StoredEntry> victims;
  std::size_t spare = entries.size() / eviction_slack;
  const std::uint64_t floor = store_.max_bytes() - store_.max_bytes() / eviction_slack;
  for (const StoredEntry& entry : entries) {
    if (std::binary_search(ours.begin(), ours.end(), entry.id)) continue;
    if (total <= store_.max_bytes() && (!over_limit || spare-- == 0 || total <= floor)) break;
    total -= entry.bytes;
    victims.push_back(entry);
  }
  const Tally evicted = store_.remove(victims);
  store_.ledger().set_size(total, before);
  return evicted;
}

}  // namespace gcache
