#include <algorithm>
#include <set>

#include "api/archives.hpp"
#include "cache/outcome.hpp"
#include "compilers/nvrtc_job.hpp"
#include "jkt/transfer.hpp"

namespace gcache {
namespace {

bool is_only_for(const Summary& entry, const std::vector<std::string>& archs) {
  const std::vector<std::string> own = split_archs(entry.label.archs);
  return !own.empty() && std::all_of(own.begin(), own.end(), [&](const std::string& arch) {
    return std::find(archs.begin(), archs.end(), arch) != archs.end();
  });
}

Pruned prune_store(Store& store, const PruneRules& rules) {
  std::set<EntryId> unwanted;
  if (!rules.archs.empty()) {
    const auto entries = store.list();
    for (const Summary& entry : *entries) {
      if (is_only_for(entry, rules.archs)) unwanted.insert(entry.id);
    }
  }
  const std::int64_t oldest =
      rules.older_than ? now_nanoseconds() - std::chrono::nanoseconds(*rules.older_than).count()
                       : INT64_MIN;
  const std::vector<StoredEntry> entries = store.scan();
  std::vector<StoredEntry> victims;
  Tally kept;
  bool full = false;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    const bool wanted = entry->last_used >= oldest && !unwanted.contains(entry->id);
    full = full || (wanted && rules.max_bytes && kept.bytes + entry->bytes > *rules.max_bytes);
    if (wanted && !full) {
      ++kept.entries;
      kept.bytes += entry->bytes;
    } else {
      victims.push_back(*entry);
    }
  }
  return {store.remove(victims), kept};
}

// Those that save the most compile time for their size come first.
std::vector<const Summary*> by_worth(const std::vector<Summary>& entries, const PruneRules& rules) {
  std::vector<const Summary*> wanted;
  for (const Summary& entry : entries) {
    if (!is_only_for(entry, rules.archs)) wanted.push_back(&entry);
  }
  std::stable_sort(wanted.begin(), wanted.end(), [](const Summary* a, const Summary* b) {
    return a->compile_milliseconds * b->size > b->compile_milliseconds * a->size;
  });
  return wanted;
}

// Drops entries from the end, at least one, until about `share` of their bytes are left.
void shrink(std::vector<const Summary*>& wanted, double share) {
  double total = 0;
  for (const Summary* entry : wanted) total += static_cast<double>(entry->size);
  const double goal = total * share;
  do {
    total -= static_cast<double>(wanted.back()->size);
    wanted.pop_back();
  } while (!wanted.empty() && total > goal);
}

Written write_pruned(jkt::Archive* archive, const PruneRules& rules, const File& output,
                     const jkt::Progress& progress) {
  const auto entries = archive->list();
  std::vector<const Summary*> wanted = by_worth(*entries, rules);
  const auto write = [&](const File& out) {
    const std::set<const Summary*> chosen(wanted.begin(), wanted.end());
    const auto is_chosen = [&](const Summary& entry) { return chosen.contains(&entry); };
    return jkt::write_union({{archive, is_chosen}}, out, progress);
  };
  // What entries take compressed together is known only by trying.
  while (rules.max_bytes && !wanted.empty()) {
    const std::uint64_t size = write(File::open("/dev/null", O_WRONLY)).bytes;
    if (size <= *rules.max_bytes) break;
    shrink(wanted, 0.99 * static_cast<double>(*rules.max_bytes) / static_cast<double>(size));
  }
  return write(output);
}

Pruned prune_file(CacheState& state, const std::string& file, const PruneRules& rules) {
  if (rules.older_than) {
    throw_usage(
        "a .jkt file holds no times of use; `gcache save --used` leaves out what is unused");
  }
  Tally before;
  const Written written =
      replace_archive(state, file, Former::needed, [&](jkt::Archive* archive, const File& out) {
        before = {archive->list()->size(), archive->file_size()};
        return write_pruned(archive, rules, out, state.settings().on_progress);
      });
  return {{before.entries - written.entries, before.bytes - std::min(before.bytes, written.bytes)},
          {written.entries, written.bytes},
          written.may_lose_races};
}

}  // namespace

Pruned Cache::prune(const PruneRules& rules, const std::optional<std::string>& file) {
  for (const std::string& arch : rules.archs) check_arch(arch);
  return file ? prune_file(*state_, *file, rules) : prune_store(state_->store(), rules);
}

}  // namespace gcache
