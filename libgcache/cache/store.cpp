#include "cache/store.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "base/text.hpp"
#include "cache/entry_file.hpp"

namespace gcache {
namespace {

constexpr std::size_t shard_digits = 2;
constexpr std::string_view entry_suffix = ".entry";

}  // namespace

Store::Store(const std::string& folder, std::uint64_t max_bytes)
    : folder_(folder),
      inner_(folder + "/v1"),
      max_bytes_(max_bytes),
      ledger_(inner_, [this](const EntryId& id) { return stamp_of(path_of(id)).has_value(); }),
      memo_(inner_ + "/memo") {}

void Store::create() const { make_folders(inner_); }

std::string Store::path_of(const EntryId& id) const {
  const std::string hex = to_hex(view(id));
  return inner_ + "/" + hex.substr(0, shard_digits) + "/" + hex + std::string(entry_suffix);
}

// Only names that path_of would give count, so other people's files are never touched.
std::vector<EntryId> Store::ids_in(const std::string& shard, std::string_view prefix) const {
  std::vector<EntryId> ids;
  for_each_name(inner_ + "/" + shard, [&](std::string_view name) {
    if (!name.starts_with(prefix) || !name.ends_with(entry_suffix)) return;
    const auto id = from_hex(name.substr(0, name.size() - entry_suffix.size()));
    if (id && id->size() == sizeof(EntryId)) ids.push_back(Decoder(*id).array<sizeof(EntryId)>());
  });
  return ids;
}

std::vector<EntryId> Store::all_ids() const {
  std::vector<EntryId> ids;
  for_each_name(inner_, [&](std::string_view name) {
    if (name.size() != shard_digits || !from_hex(name)) return;
    const std::string shard(name);
    const auto stamp = stamp_of(inner_ + "/" + shard);
    if (!stamp || !stamp->is_folder()) return;
    for (const EntryId& id : ids_in(shard, shard)) ids.push_back(id);
  });
  return ids;
}

std::vector<StoredEntry> Store::by_last_use(const std::vector<EntryId>& ids) const {
  std::vector<StoredEntry> entries;
  for (const EntryId& id : ids) {
    if (const auto stamp = stamp_of(path_of(id))) {
      entries.push_back({id, stamp->size, stamp->modified});
    }
  }
  std::sort(entries.begin(), entries.end(), [](const StoredEntry& a, const StoredEntry& b) {
    return std::tie(a.last_used, a.id) < std::tie(b.last_used, b.id);
  });
  return entries;
}

std::vector<StoredEntry> Store::scan() const { return by_last_use(all_ids()); }

std::vector<EntryId> Store::find(const Digest& key) {
  const std::string prefix = to_hex(view(key).substr(0, id_key_bytes));
  std::vector<EntryId> ids = ids_in(prefix.substr(0, shard_digits), prefix);
  if (ids.size() < 2) return ids;
  const std::vector<StoredEntry> entries = by_last_use(ids);
  ids.clear();
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) ids.push_back(entry->id);
  return ids;
}

File Store::open_file(const EntryId& id) const {
  File file = File::try_open(path_of(id), O_RDONLY | O_NONBLOCK);
  if (!file && !means_absent(errno)) throw_errno("read", file.name());
  return file;
}

std::optional<EntryReader> Store::open(const EntryId& id) {
  File file = open_file(id);
  if (!file) return std::nullopt;
  return read_entry_file(std::move(file), id);
}

std::shared_ptr<const std::vector<Summary>> Store::list() {
  const std::vector<EntryId> ids = all_ids();
  auto summaries = std::make_shared<std::vector<Summary>>();
  summaries->reserve(ids.size());
  for (const EntryId& id : ids) {
    try {
      if (const File file = open_file(id)) summaries->push_back(read_entry_summary(file, id));
    } catch (const Damage&) {
      heal(id);
    }
  }
  std::sort(summaries->begin(), summaries->end(), comes_before);
  return summaries;
}

bool Store::heal(const EntryId& id) {
  // In a read-only store it stays, and is passed over each time.
  std::ignore = std::remove(path_of(id).c_str());
  ++healed_;
  return true;
}

bool Store::enabled() const { return access((inner_ + "/disabled").c_str(), F_OK) != 0; }

void Store::set_enabled(bool enabled) {
  if (enabled) {
    remove_file(inner_ + "/disabled");
  } else if (this->enabled()) {
    create();
    File::open(inner_ + "/disabled", O_WRONLY | O_CREAT);
  }
}

void Store::touch(const EntryId& id) const {
  // Only the owner may name a time, and "now" is the kernel's last tick, which can tie.
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::array<timespec, 2> times{now, now};
  const std::string path = path_of(id);
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) {
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  }
}

Tally Store::remove(const std::vector<StoredEntry>& entries) const {
  Tally removed;
  for (const StoredEntry& entry : entries) {
    const std::string path = path_of(entry.id);
    if (std::remove(path.c_str()) == 0) {
      ++removed.entries;
      removed.bytes += entry.bytes;
    } else if (!means_absent(errno)) {
      throw_errno("remove", path);
    }
  }
  return removed;
}

}  // namespace gcache
