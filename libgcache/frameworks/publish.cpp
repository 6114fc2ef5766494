// The part of Carrier that stores what the frameworks compile.
#include <atomic>
#include <random>
#include <thread>

#include "base/parallel.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"
#include "cache/explain.hpp"
#include "frameworks/bytecode.hpp"
#include "frameworks/carrier.hpp"

namespace gcache::frameworks {
namespace {

constexpr unsigned max_publishing_threads = 4;
constexpr unsigned max_index_rounds = 20;
// Any number will do that the runs of one store agree on.
constexpr std::uint64_t index_lease_topic = 0x696e646578;

// Returns std::nullopt if the entry is gone or damaged.
std::optional<Entry> read_stored(const StoredItem& item) try {
  auto reader = item.storage != nullptr ? item.storage->open(item.summary.id) : std::nullopt;
  return reader ? std::optional(reader->read_all(mebibyte)) : std::nullopt;
} catch (const Corruption&) {
  return std::nullopt;
}

// Returns the items that are new or changed, and that no process is writing.
std::map<std::string, ItemFiles> take_ready_items(CarriedCache& cache, bool is_running) {
  std::map<std::string, ItemFiles> found = find_items(*cache.framework, cache.directory);
  const auto is_in = [](const auto& item, const std::map<std::string, ItemFiles>& items) {
    const auto known = items.find(item.first);
    return known != items.end() && known->second == item.second;
  };
  std::erase_if(found, [&](const auto& item) { return is_in(item, cache.settled); });
  const std::set<std::string> open =
      found.empty() ? std::set<std::string>() : files_being_written();
  const std::string real = real_path(cache.directory).value_or(cache.directory);
  std::erase_if(found, [&](const auto& item) {
    return std::ranges::any_of(item.second.files, [&](const auto& file) {
      return open.contains(path_of(real, item.first, file.first));
    });
  });
  // A writer may close a file and open it again, or may have been killed a moment ago.
  const std::map<std::string, ItemFiles> before = std::exchange(cache.unsettled, found);
  if (is_running) std::erase_if(found, [&](const auto& item) { return !is_in(item, before); });
  return found;
}

}  // namespace

std::size_t Carrier::publish(Moment moment) {
  ItemIndex added(environment_.program_name());
  std::size_t count = 0;
  for (CarriedCache& cache : caches_) {
    if (moment != Moment::killed || cache.framework->survives_kills)
      tolerate([&] { count += publish_cache(cache, moment, added); });
  }
  if (added.items().empty()) return count;
  // In each round, one of the ranks that compete gets through.
  bool lost_race = true;
  for (unsigned round = 0; lost_race && round < max_index_rounds; ++round) {
    std::this_thread::sleep_for(
        std::chrono::milliseconds(std::random_device()() % (20 * round + 1)));
    lost_race = false;
    with_remote(
        [&](TierConnection& remote) { lost_race = !remote.update(extended_index(remote, added)); });
  }
  add_to_local_index(added);
  return count;
}

std::size_t Carrier::publish_cache(CarriedCache& cache, Moment moment, ItemIndex& added) {
  const std::map<std::string, ItemFiles> ready = take_ready_items(cache, moment == Moment::running);
  if (ready.empty()) return 0;
  // An item that is incomplete gets another look when it changes.
  std::vector<const std::string*> names;
  names.reserve(ready.size());
  for (const auto& [name, item] : ready)
    names.push_back(&cache.settled.insert_or_assign(name, item).first->first);
  // This finds out the environment before any thread asks for it.
  cache.request_for("", environment_);
  if (!cache.is_bytecode() && environment_.user_paths_changed())
    throw Error("a path of --depends-on changed during the run, so new items are not recorded");

  std::optional<Batch> batch;
  tolerate([&] { batch.emplace(cache_.store).reserve(names.size()); });
  std::map<std::string, Request> compiled;
  std::map<std::string, IndexedItem> published;
  std::atomic<std::uint64_t> uploads = 0;
  parallel_for(names.size(), std::min(usable_threads(), max_publishing_threads),
               [&](std::size_t index) {
                 tolerate([&] {
                   const std::string& name = *names[index];
                   const std::optional<Entry> entry = entry_of(cache, name, ready.at(name));
                   if (!entry) return;
                   std::unique_lock guard(mutex_);
                   compiled[name] = entry->request;
                   guard.unlock();
                   EntryReader reader = reader_of(*entry);
                   reader.origin = Origin::made_here;
                   if (batch) batch->add(reader);
                   with_remote([&](TierConnection& remote) {
                     remote.find(reader.key());
                     if (remote.upload(*entry)) ++uploads;
                   });
                   guard.lock();
                   published[name] = {reader.key(), reader.summary()};
                 });
               });
  if (compiled.empty()) return 0;

  const Request& first = compiled.begin()->second;
  Event event{Outcome::miss, first.label,
              first.label.compiler + ": " + counted(compiled.size(), "item", "items")};
  event.reason = explain(cache, first);
  std::size_t new_items = 0;
  for (const auto& [name, request] : compiled)
    new_items += cache.compiled.insert(name).second ? 1 : 0;
  totals_.compiled += new_items;
  if (totals_.first_cause.empty())
    totals_.first_cause =
        printable(first.label.compiler + "'s " + first.label.name + ": " + event.reason);
  for (const auto& [name, item] : published) added.add(item);
  if (!batch) return compiled.size();

  batch->commit();
  std::vector<Summary> summaries;
  for (const auto& [name, item] : published) {
    const auto earlier = cache.stored.find(name);
    if (earlier != cache.stored.end() && has_key(earlier->second.summary.id, item.key) &&
        earlier->second.summary.id != item.summary.id) {
      const EntryId id = earlier->second.summary.id;
      totals_.superseded.insert(id);
      totals_.used_ids.erase(to_hex(view(id)));
      cache_.store.remove({{id}});
    }
    cache.stored[name] = {&cache_.store, summaries.emplace_back(item.summary)};
    totals_.used_ids.insert(to_hex(view(item.summary.id)));
  }
  cache_.store.record_items(event, new_items, uploads, summaries);
  return compiled.size();
}

// Returns std::nullopt if the item is incomplete, or has only been written again as it was.
std::optional<Entry> Carrier::entry_of(CarriedCache& cache, const std::string& name,
                                       const ItemFiles& item) {
  auto outputs = read_item(cache.directory, name, item);
  if (!outputs) return std::nullopt;
  Entry entry;
  entry.outputs = std::move(*outputs);
  entry.request = cache.request_for(name, environment_);
  if (cache.is_bytecode()) {
    const auto module = PythonModule::of_file(environment_.python(), name);
    if (!module || !module->remove_time(entry.outputs.front().bytes, item.files.at("")))
      return std::nullopt;
    entry.request.label.name = module->item_name;
    entry.request.sources = {module->source};
  }
  const auto stored = cache.stored.find(name);
  const std::optional<Entry> earlier =
      stored != cache.stored.end() ? read_stored(stored->second) : std::nullopt;
  const bool is_successor = earlier && earlier->request.key() == entry.request.key();
  if (is_successor && earlier->outputs == entry.outputs) return std::nullopt;
  // Two programs' whole directories have one name, and are not interchangeable.
  if (is_successor || name == format::whole_directory)
    set_generation(entry, is_successor ? generation_of(*earlier) + 1 : 0);
  return entry;
}

std::string Carrier::explain(const CarriedCache& cache, const Request& request) {
  const auto same_name = cache.foreign.find(request.label.name);
  const bool has_restored = cache.restored > 0;
  std::vector<std::string> found;
  if (same_name != cache.foreign.end() || (!has_restored && !cache.foreign.empty())) {
    const StoredItem& other =
        (same_name != cache.foreign.end() ? same_name : cache.foreign.begin())->second;
    const auto compare = [&](Storage& storage) {
      const auto reader = storage.open(other.summary.id);
      if (reader) found = differences(reader->head().request, request);
    };
    if (other.storage != nullptr) tolerate([&] { compare(*other.storage); });
    if (other.storage == nullptr)
      with_remote([&](TierConnection& remote) {
        remote.find(other.key);
        compare(remote);
      });
  }
  for (std::string& difference : found) {
    if (contains(difference, format::user_path)) difference = "a path of --depends-on changed";
    if (contains(difference, format::package) || contains(difference, format::python))
      difference += " (in " + environment_.python().interpreter + ")";
  }
  found.erase(std::unique(found.begin(), found.end()), found.end());
  if (!found.empty()) return join(found, "; ");
  return has_restored ? "the framework's own key is new: its code, its options, or a path that it "
                        "hashes has changed"
                      : "no item for this program yet";
}

Entry Carrier::extended_index(Storage& storage, const ItemIndex& added) const {
  ItemIndex index(environment_.program_name());
  index.read_from(storage);
  for (const IndexedItem& item : added.items()) index.add(item);
  return index.to_entry();
}

void Carrier::add_to_local_index(const ItemIndex& added) {
  tolerate([&] {
    cache_.store.create();
    std::optional<Lease> lease;
    for (unsigned round = 0; round < max_index_rounds; ++round) {
      if (!lease.emplace(cache_.store.lock_file(), index_lease_topic).busy()) break;
      if (!lease->wait()) break;
    }
    EntryReader reader = reader_of(extended_index(cache_.store, added));
    reader.origin = Origin::made_here;
    Batch batch(cache_.store);
    batch.add(reader);
    batch.commit();
  });
}

}  // namespace gcache::frameworks
