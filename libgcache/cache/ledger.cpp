#include "cache/ledger.hpp"

#include <algorithm>
#include <cstring>

#include "base/atomic_file.hpp"
#include "base/file.hpp"
#include "base/lease.hpp"
#include "base/text.hpp"
#include "cache/history.hpp"

namespace gcache {
namespace {

constexpr std::size_t counters_bytes = 4096;
constexpr std::string_view reason_prefix = "uncached: ";
constexpr std::uint64_t appends_between_compactions = 1 << 16;
constexpr std::size_t uses_searched_for_a_name = 1 << 15;

// A record of the file "uses".
struct Use {
  EntryId id;
  std::array<char, 7> name_hash;
  char compiled;  // hit or made since the counters were zeroed, as opposed to only loaded

  static Use of(const EntryId& id, const std::string& name, bool compiled) {
    Use use{id, {}, static_cast<char>(compiled)};
    std::copy_n(sha256(name).begin(), use.name_hash.size(), use.name_hash.begin());
    return use;
  }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(this), sizeof *this};
  }
};

// Latest first.
std::vector<Use> read_uses(const std::string& folder, std::size_t most = SIZE_MAX) {
  const File file = File::try_open(folder + "/uses", O_RDONLY | O_NONBLOCK);
  if (!file) return {};
  const std::size_t total = file.stamp().size / sizeof(Use);
  const std::size_t count = std::min(total, most);
  const std::string bytes = file.read_at((total - count) * sizeof(Use), count * sizeof(Use));
  std::vector<Use> uses(bytes.size() / sizeof(Use));
  std::copy_n(bytes.data(), uses.size() * sizeof(Use), reinterpret_cast<char*>(uses.data()));
  std::reverse(uses.begin(), uses.end());
  return uses;
}

// Lines of "VALUE NAME", up to an empty one; so one write replaces them, whatever their length.
std::map<std::string, std::uint64_t> read_counters(const File& file) {
  std::map<std::string, std::uint64_t> counters;
  const std::string text = file.read_at(0, counters_bytes);
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t space = line.find(' ');
    const auto value = parse_number(line.substr(0, space));
    if (!value || space == std::string_view::npos) break;
    counters[printable(line.substr(space + 1))] = *value;
  }
  return counters;
}

constexpr std::array<std::pair<const char*, std::uint64_t RemoteHealth::*>, 4> health_counters{
    {{"remote", &RemoteHealth::remote},
     {"remote down until", &RemoteHealth::down_until},
     {"remote read-only until", &RemoteHealth::read_only_until},
     {"remote quiet until", &RemoteHealth::quiet_until}}};

RemoteHealth health_in(std::map<std::string, std::uint64_t>& counters) {
  RemoteHealth health;
  for (const auto& [name, field] : health_counters) health.*field = counters[name];
  return health;
}

}  // namespace

void Ledger::update(const std::function<void(Counters&)>& change) {
  const std::string path = folder_ + "/counters";
  constexpr int flags = O_RDWR | O_CREAT | O_NONBLOCK;
  File file = File::try_open(path, flags);
  if (!file) {
    make_folders(folder_);
    file = File::open(path, flags);
  }
  if (!lock_briefly(file)) throw Error("a stopped process holds the lock on " + path);
  Counters counters = read_counters(file);
  change(counters);
  std::string text;
  for (const auto& [name, value] : counters) text += std::to_string(value) + " " + name + "\n";
  file.write_at(0, text + "\n");
}

void Ledger::record(const Event& event) {
  update([&](Counters& counters) {
    switch (event.outcome) {
      case Outcome::hit:
        ++counters["hits"];
        counters["milliseconds saved"] += event.milliseconds_saved;
        break;
      case Outcome::miss:
        ++counters["misses"];
        break;
      case Outcome::uncached:
        ++counters["uncached"];
        ++counters[std::string(reason_prefix) + event.uncached_reason];
        break;
    }
    if (event.stage_hits > 0) counters["stage hits"] += event.stage_hits;
    if (event.stage_misses > 0) counters["stage misses"] += event.stage_misses;
    if (event.met_fault) ++counters["errors"];
    if (event.came_from_remote) ++counters["remote hits"];
    if (event.went_to_remote) ++counters["remote uploads"];
    if (event.id) {
      append_uses(counters, std::string(Use::of(*event.id, event.label.name, true).bytes()));
    }
    append_history(folder_, event);
  });
}

void Ledger::record_loaded(const std::vector<Summary>& entries) {
  std::string records;
  for (const Summary& entry : entries)
    records += Use::of(entry.id, entry.label.name, false).bytes();
  update([&](Counters& counters) { append_uses(counters, records); });
}

void Ledger::append_uses(Counters& counters, const std::string& records) {
  const File file = File::open(folder_ + "/uses", O_WRONLY | O_CREAT | O_NONBLOCK);
  const std::uint64_t size = file.stamp().size;
  file.write_at(size - size % sizeof(Use), records);  // over a torn record, if there is one
  std::uint64_t& appends = counters["appends"];
  appends += records.size() / sizeof(Use);
  if (appends >= appends_between_compactions) {
    appends = 0;
    compact_uses(true);
  }
}

void Ledger::compact_uses(bool keep_used) {
  const std::set<EntryId> compiled = keep_used ? used() : std::set<EntryId>();
  std::set<EntryId> seen;
  std::vector<Use> kept;
  for (Use& use : read_uses(folder_)) {
    use.compiled = static_cast<char>(compiled.contains(use.id));
    if (seen.insert(use.id).second && holds_(use.id)) kept.push_back(use);
  }
  std::string records;
  for (auto use = kept.rbegin(); use != kept.rend(); ++use) records += use->bytes();
  replace_file(folder_ + "/uses", records);
}

void Ledger::zero() {
  update([&](Counters& counters) {
    std::erase_if(counters,
                  [](const auto& counter) { return !counter.first.starts_with("bytes"); });
    compact_uses(false);
  });
}

Ledger::Counters Ledger::read() const {
  const File file = File::try_open(folder_ + "/counters", O_RDONLY | O_NONBLOCK);
  return file ? read_counters(file) : Counters();
}

RemoteHealth Ledger::remote_health() const {
  Counters counters = read();
  return health_in(counters);
}

void Ledger::change_remote_health(const std::function<void(RemoteHealth&)>& change) {
  update([&](Counters& counters) {
    RemoteHealth health = health_in(counters);
    change(health);
    for (const auto& [name, field] : health_counters) counters[name] = health.*field;
  });
}

Status Ledger::counters() const {
  Counters counters = read();
  Status status;
  status.hits = counters["hits"];
  status.misses = counters["misses"];
  status.uncached = counters["uncached"];
  status.errors = counters["errors"];
  status.remote_hits = counters["remote hits"];
  status.remote_uploads = counters["remote uploads"];
  status.stage_hits = counters["stage hits"];
  status.stage_misses = counters["stage misses"];
  status.seconds_saved = static_cast<double>(counters["milliseconds saved"]) / 1000;
  for (const auto& [name, value] : counters) {
    if (name.starts_with(reason_prefix)) {
      status.uncached_reasons[name.substr(reason_prefix.size())] = value;
    }
  }
  return status;
}

std::set<EntryId> Ledger::used() const {
  std::set<EntryId> ids;
  for (const Use& use : read_uses(folder_)) {
    if (use.compiled != 0) ids.insert(use.id);
  }
  return ids;
}

std::vector<EntryId> Ledger::latest_named(const std::string& name, std::size_t most) const {
  const auto name_hash = Use::of({}, name, false).name_hash;
  std::vector<EntryId> ids;
  for (const Use& use : read_uses(folder_, uses_searched_for_a_name)) {
    if (ids.size() == most) break;
    if (use.name_hash == name_hash && std::find(ids.begin(), ids.end(), use.id) == ids.end()) {
      ids.push_back(use.id);
    }
  }
  return ids;
}

std::vector<Decision> Ledger::history(std::size_t most) const {
  return read_history(folder_, most);
}

Ledger::Size Ledger::add_bytes(std::uint64_t bytes) {
  Size size;
  update([&](Counters& counters) {
    size.ever_added = counters["bytes added"] += bytes;
    if (counters.contains("bytes")) size.at_most = counters["bytes"] += bytes;
  });
  return size;
}

void Ledger::set_size(std::uint64_t bytes, const Size& before) {
  update([&](Counters& counters) {
    const std::uint64_t added = counters["bytes added"];
    counters["bytes"] = bytes + (added - std::min(added, before.ever_added));
  });
}

void Ledger::forget_size() {
  update([](Counters& counters) { counters.erase("bytes"); });
}

}  // namespace gcache
