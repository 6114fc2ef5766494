// The part of Carrier that runs before the program starts.
#include <filesystem>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "frameworks/bytecode.hpp"
#include "frameworks/carrier.hpp"

namespace gcache::frameworks {
namespace {

constexpr std::size_t max_restored_items = 100'000;
constexpr std::uint64_t max_restored_bytes = 16'384 * mebibyte;
// Each holds a block of the file in memory, or a connection to the remote.
constexpr unsigned max_restoring_threads = 8;
// A slow remote must not make the start later than compiling would.
constexpr std::chrono::milliseconds time_for_each_fetch{50};

// The program needs room for its own files too, so half of the free space is left to it.
std::uint64_t room_in(std::filesystem::path directory) {
  while (!stamp_of(directory) && directory.has_relative_path()) directory = directory.parent_path();
  return std::min(std::filesystem::space(directory).available / 2, max_restored_bytes);
}

}  // namespace

void Carrier::restore(std::unique_ptr<jkt::Archive> file, bool uses_index) {
  file_ = std::move(file);
  std::map<std::string, Candidates> by_framework;
  for (StoredItem& item : stored_items(uses_index)) {
    if (file_ == nullptr || item.storage == file_.get()) totals_.knows_items = true;
    by_framework[item.summary.label.compiler][item.summary.label.name].push_back(std::move(item));
  }
  remote_deadline_ = std::chrono::steady_clock::now() + cache_.remote_timeout;
  std::erase_if(caches_, [&](CarriedCache& cache) {
    if (const auto found = by_framework.find(cache.framework->name); found != by_framework.end())
      tolerate([&] { restore_cache(cache, found->second); });
    // What was there before may come from another environment, so it must never be published.
    bool is_known = false;
    tolerate([&] {
      cache.settled = find_items(*cache.framework, cache.directory);
      is_known = true;
    });
    return !is_known;
  });
}

std::vector<StoredItem> Carrier::stored_items(bool uses_index) {
  std::vector<StoredItem> items;
  const auto listed = file_ ? file_->list() : std::make_shared<std::vector<Summary>>();
  for (const Summary& summary : *listed) {
    if (is_framework(summary.label.compiler)) items.push_back({file_.get(), summary});
  }
  if (!uses_index) return items;
  ItemIndex index(environment_.program_name());
  tolerate([&] { index.read_from(cache_.store); });
  with_remote([&](TierConnection& remote) { index.read_from(remote); });
  std::set<EntryId> seen;
  for (const auto& [key, summary] : index.items()) {
    if (!seen.insert(summary.id).second) continue;
    const bool is_local = stamp_of(cache_.store.path_of(summary.id)).has_value();
    if (is_local || cache_.tier != nullptr)
      items.push_back({is_local ? &cache_.store : nullptr, summary, key});
  }
  return items;
}

// What the threads that restore one directory share. Carrier::mutex_ guards the last three.
struct Carrier::Restoring {
  CarriedCache& cache;
  Label label;
  // Null unless the directory is Python's bytecode.
  const Environment::Python* python;
  // Items from the remote are kept in the store.
  std::optional<Batch> batch;
  std::uint64_t room;
  std::vector<Summary> used;
  ItemIndex fetched;
};

void Carrier::restore_cache(CarriedCache& cache, const Candidates& candidates) {
  // This finds out the environment before any thread asks for it.
  Restoring run{cache,
                cache.request_for("", environment_).label,
                cache.is_bytecode() ? &environment_.python() : nullptr,
                {},
                room_in(cache.directory),
                {},
                ItemIndex(environment_.program_name())};
  std::vector<const Candidates::value_type*> names;
  std::uint64_t remote_items = 0;
  std::vector<EntryId> local_items;
  for (const auto& named : candidates) {
    names.push_back(&named);
    for (const StoredItem& item : named.second) {
      if (item.storage == nullptr) ++remote_items;
      if (item.storage == &cache_.store) local_items.push_back(item.summary.id);
    }
  }
  if (remote_items > 0)
    tolerate([&] { run.batch.emplace(cache_.store).reserve(remote_items, local_items); });

  // Neighbours lie in one block of the file, so each thread takes a run of them.
  const std::size_t parts = std::min<std::size_t>(
      remote_items > 0 && !is_short_of_memory() ? max_restoring_threads
                                                : std::min(usable_threads(), max_restoring_threads),
      names.size() / 8 + 1);
  parallel_for(parts, static_cast<unsigned>(parts), [&](std::size_t part) {
    const std::unique_ptr<jkt::Archive> file = file_ ? file_->clone() : nullptr;
    for (std::size_t i = names.size() * part / parts; i < names.size() * (part + 1) / parts; ++i)
      tolerate([&] { restore_item(run, names[i]->first, names[i]->second, file.get()); });
  });
  record_restored(run);
}

// `file` is this thread's clone.
void Carrier::restore_item(Restoring& run, const std::string& name,
                           std::vector<StoredItem> versions, jkt::Archive* file) {
  Request request = run.cache.request_for(name, environment_);
  const auto module =
      run.python != nullptr ? PythonModule::of_item(*run.python, name) : std::nullopt;
  if (module) request.sources = {module->source};
  const Digest key = request.key();
  const StoredItem example = versions.front();
  std::erase_if(versions, [&](const StoredItem& item) { return !has_key(item.summary.id, key); });
  if (versions.empty()) {
    const std::lock_guard guard(mutex_);
    run.cache.foreign[name] = example;
    return;
  }
  if (run.python != nullptr && !module) return;
  claim_room(run, versions);

  std::optional<Entry> entry = read_newest(versions, key, file, run.batch ? &*run.batch : nullptr);
  if (!entry) return;
  if (module) module->add_time(entry->outputs.at(0).bytes);
  const std::string& local_name = module ? module->file_name : name;
  write_item(run.cache.directory, local_name, entry->outputs);
  note_restored(run, local_name, key, versions.front());
}

// Throws Error if the largest of the versions does not fit.
void Carrier::claim_room(Restoring& run, const std::vector<StoredItem>& versions) {
  std::uint64_t size = 0;
  for (const StoredItem& version : versions) size = std::max(size, version.summary.size);
  const std::lock_guard guard(mutex_);
  if (size > run.room || totals_.restored >= max_restored_items)
    throw Error("not all of " + run.label.compiler +
                "'s items are restored, as they pass a limit or half of the free space in " +
                run.cache.directory);
  run.room -= size;
}

void Carrier::note_restored(Restoring& run, const std::string& name, const Digest& key,
                            StoredItem item) {
  if (item.storage == &cache_.store) cache_.store.touch(item.summary.id);
  const std::lock_guard guard(mutex_);
  if (item.storage == nullptr && run.batch) {
    item.storage = &cache_.store;
    run.fetched.add({key, item.summary});
  }
  run.cache.stored[name] = item;
  ++run.cache.restored;
  ++totals_.restored;
  if (item.storage != &cache_.store) return;
  run.used.push_back(item.summary);
  totals_.used_ids.insert(to_hex(view(item.summary.id)));
}

void Carrier::record_restored(Restoring& run) {
  if (run.batch) tolerate([&] { run.batch->commit(); });
  if (!run.fetched.items().empty()) add_to_local_index(run.fetched);
  const std::size_t count = run.cache.restored;
  if (count == 0) return;
  try {
    cache_.store.record_items(
        {Outcome::hit, run.label, run.label.compiler + ": " + counted(count, "item", "items")},
        count, run.fetched.items().size(), run.used);
  } catch (const Error&) {
    // A hit from a store that cannot be written has lost nothing worth a warning.
  }
}

// Moves the version that it returns to the front of `versions`. `file` is this thread's clone.
std::optional<Entry> Carrier::read_newest(std::vector<StoredItem>& versions, const Digest& key,
                                          jkt::Archive* file, Batch* batch) {
  std::optional<Entry> newest;
  const auto consider = [&](Storage& storage, StoredItem& version) {
    try {
      std::optional<EntryReader> reader = storage.open(version.summary.id);
      if (!reader || reader->key() != key) return;
      // The room for it was reckoned from the index, which may lie.
      if (reader->summary().size > 2 * version.summary.size) return;
      if (newest && generation_of(reader->head()) <= generation_of(*newest)) return;
      Entry entry = reader->read_all(4 * mebibyte);
      const bool needs_check =
          reader->origin == Origin::unverified && cache_.trust.demands_signatures();
      if (needs_check) cache_.trust.require(entry, storage.name());
      if (version.storage == nullptr && batch != nullptr) {
        EntryReader copy = reader_of(entry);
        copy.origin = needs_check ? Origin::verified : Origin::unverified;
        tolerate([&] { batch->add(copy); });
      }
      newest = std::move(entry);
      std::swap(version, versions.front());
    } catch (const Corruption& corruption) {
      storage.discard_corrupt(version.summary.id);
      throw Error("the item " + printable(version.summary.label.name) + " in " + storage.name() +
                  " is damaged (" + corruption.what() + ")");
    }
  };
  for (StoredItem& version : versions) {
    if (newest && version.summary.id == versions.front().summary.id) continue;
    if (version.storage != nullptr) {
      tolerate(
          [&] { consider(version.storage == file_.get() ? *file : *version.storage, version); });
      continue;
    }
    with_remote([&](TierConnection& remote) {
      {
        const std::lock_guard guard(mutex_);
        if (std::chrono::steady_clock::now() > remote_deadline_)
          throw Error(remote.name() + " is too slow to restore all items");
        remote_deadline_ += time_for_each_fetch + std::chrono::microseconds(version.summary.size);
      }
      if (is_any_of(version.summary.id, remote.find(key))) consider(remote, version);
    });
  }
  return newest;
}

}  // namespace gcache::frameworks
