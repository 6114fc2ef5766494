#include "cache/use_log.hpp"

#include <algorithm>

#include "base/atomic_file.hpp"
#include "base/shared_permissions.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t appends_between_compactions = 1 << 16;
constexpr std::size_t uses_searched_for_a_name = 1 << 17;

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

// Returns the last `most` records, latest first.
std::vector<Use> read_uses(const std::string& directory, std::size_t most = SIZE_MAX) {
  const File file = File::try_open(directory + "/uses", O_RDONLY | O_NONBLOCK);
  if (!file) return {};
  const std::size_t total = file.stamp().size / sizeof(Use);
  const std::size_t count = std::min(total, most);
  const std::string bytes = file.read_at((total - count) * sizeof(Use), count * sizeof(Use));
  std::vector<Use> uses(bytes.size() / sizeof(Use));
  std::copy_n(bytes.data(), uses.size() * sizeof(Use), reinterpret_cast<char*>(uses.data()));
  std::ranges::reverse(uses);
  return uses;
}

std::set<EntryId> compiled_among(const std::vector<Use>& uses) {
  std::set<EntryId> ids;
  for (const Use& use : uses) {
    if (use.compiled != 0) ids.insert(use.id);
  }
  return ids;
}

}  // namespace

void UseLog::append(CounterValues& counters, std::span<const Summary> entries,
                    bool compiled) const {
  std::string records;
  for (const Summary& entry : entries) {
    // A stage has the name of its compile, whose entries it would crowd out of latest_named.
    records += Use::of(entry.id, entry.label.is_stage() ? "" : entry.label.name, compiled).bytes();
  }
  const File file = open_shared(directory_ + "/uses", O_WRONLY);
  const std::uint64_t size = file.stamp().size;
  // Overwrite a partly written record at the end, if there is one.
  file.write_at(size - size % sizeof(Use), records);
  std::uint64_t& appends = counters["appends"];
  appends += entries.size();
  if (appends >= appends_between_compactions) {
    appends = 0;
    compact(true);
  }
}

void UseLog::compact(bool keep_used) const {
  std::vector<Use> all = read_uses(directory_);
  const std::set<EntryId> compiled = keep_used ? compiled_among(all) : std::set<EntryId>();
  std::set<EntryId> seen;
  std::vector<Use> kept;
  for (Use& use : all) {
    use.compiled = static_cast<char>(compiled.contains(use.id));
    if (seen.insert(use.id).second && holds_(use.id)) kept.push_back(use);
  }
  std::string records;
  for (auto use = kept.rbegin(); use != kept.rend(); ++use) records += use->bytes();
  AtomicFile uses(directory_ + "/uses", AtomicFile::WithoutLock());
  SharedPermissions(directory_).apply(uses.file());
  uses.file().write(records);
  uses.commit();
}

std::set<EntryId> UseLog::used() const { return compiled_among(read_uses(directory_)); }

std::vector<EntryId> UseLog::latest_named(const std::string& name, std::size_t most) const {
  const auto name_hash = Use::of({}, name, false).name_hash;
  std::vector<EntryId> ids;
  for (const Use& use : read_uses(directory_, uses_searched_for_a_name)) {
    if (ids.size() == most) break;
    if (use.name_hash == name_hash && !is_any_of(use.id, ids)) {
      ids.push_back(use.id);
    }
  }
  return ids;
}

}  // namespace gcache
