// Moving entries between the store and files.
#include "api/state.hpp"
#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "jkt/transfer.hpp"

namespace gcache {
namespace {

Written write_and_commit(AtomicFile& output, const std::vector<jkt::Selection>& selections,
                         const Settings& settings) {
  const Written written = jkt::write_union(selections, output.file(), settings.on_progress);
  output.sync();
  output.commit();
  return written;
}

}  // namespace

Loaded Cache::load(const std::string& file) {
  Store& store = state_->store();
  return jkt::load(*open_archive(file), store, state_->settings().on_progress);
}

Written Cache::save(const std::string& file, const SaveOptions& options) {
  check_file_name(file);
  if (options.merge && descriptor_named(file))
    throw_usage("--merge needs a file; standard output and the like cannot be read back");
  Store& store = state_->store();
  const std::uint64_t healed_before = store.healed();
  // Taken before the file is read, so that no other writer's entries slip in between.
  AtomicFile output(file);

  std::vector<jkt::Selection> selections{{&store, {}}};
  const std::set<EntryId> used = options.used_only ? store.ledger().used() : std::set<EntryId>();
  selections[0].wanted = [&](const Summary& entry) {
    return (!options.used_only || used.contains(entry.id)) &&
           (!options.ids || options.ids->contains(to_hex(view(entry.id))));
  };
  std::unique_ptr<jkt::Archive> held;
  if (options.merge && may_hold_entries(file)) {
    held = open_archive(file);
    selections.push_back({held.get(), {}});
  }
  Written written = write_and_commit(output, selections, state_->settings());
  written.damaged = store.healed() - healed_before;
  return written;
}

Written Cache::merge(const std::vector<std::string>& files, const std::string& output) {
  check_file_name(output);
  AtomicFile merged(output);
  std::vector<std::unique_ptr<jkt::Archive>> archives;
  std::vector<jkt::Selection> selections;
  selections.reserve(files.size());
  for (const std::string& file : files) {
    selections.push_back({archives.emplace_back(open_archive(file)).get(), {}});
  }
  return write_and_commit(merged, selections, state_->settings());
}

}  // namespace gcache
