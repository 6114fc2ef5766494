#include "api/archives.hpp"

#include <random>
#include <thread>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "jkt/transfer.hpp"
#include "remote/remote_file.hpp"

namespace gcache {
namespace {

// In each round one of those who compete gets through.
constexpr int max_merge_rounds = 40;
constexpr unsigned max_pause_milliseconds = 100;

std::unique_ptr<jkt::Archive> vetted(CacheState& state, std::unique_ptr<jkt::Archive> archive) {
  if (!state.trust().demands_signatures()) return archive;
  state.trust().load();
  const auto entries = archive->list();
  for (const Summary& listed : *entries) {
    jkt::with_entry(*archive, listed.id, [&](EntryReader& entry) {
      state.trust().require(entry.read_all(), archive->name());
    });
  }
  archive->set_origin(Origin::verified);
  return archive;
}

File download(remote::RemoteFile& file) {
  File copy = File::temporary();
  try {
    file.download(copy, [&](std::string_view start) { jkt::check_header(start, file.name()); });
  } catch (const Damage& damage) {
    jkt::refuse(file.name(), damage);
  }
  copy.set_name(file.name());
  return copy;
}

std::unique_ptr<jkt::Archive> former_at(CacheState& state, remote::RemoteFile& file,
                                        Former former) try {
  File copy = download(file);
  if (former == Former::if_any && copy.stamp().size == 0) return nullptr;
  return vetted(state, jkt::Archive::open_file(std::move(copy)));
} catch (const remote::Absent&) {
  if (former == Former::needed) throw;
  return nullptr;
}

Written replace_at_url(CacheState& state, const std::string& url, Former former,
                       const std::function<Written(jkt::Archive*, const File&)>& write) {
  remote::RemoteFile file(url, state.settings());
  for (unsigned round = 1; round <= max_merge_rounds; ++round) {
    const auto held = former == Former::ignored ? nullptr : former_at(state, file, former);
    const bool is_safe = former == Former::ignored || file.guard_against_other_writers();
    const File draft = File::temporary();
    Written written = write(held.get(), draft);
    written.may_lose_races = !is_safe;
    if (file.upload(draft)) return written;
    std::this_thread::sleep_for(
        std::chrono::milliseconds(std::random_device()() % (round * max_pause_milliseconds)));
  }
  throw Error("cannot write " + file.name() + ": other writers came first " +
              std::to_string(max_merge_rounds) + " times; try again");
}

}  // namespace

void check_file_name(const std::string& file) {
  if (file.empty()) throw_usage("the name of a .jkt file is empty");
  const std::string scheme(identifier_at_start_of(file));
  if (file.starts_with(scheme + "://") && !remote::is_url(file)) {
    throw_usage("gcache does not speak " + scheme +
                "://, but http://, https:// and s3://; or pipe the file through '-'");
  }
}

bool may_hold_entries(const std::string& file) {
  const auto stamp = stamp_of(file);
  return stamp ? stamp->size > 0 : !means_absent(errno) || remote::is_url(file);
}

std::unique_ptr<jkt::Archive> open_archive(const std::string& file, const Settings& settings) {
  check_file_name(file);
  if (!remote::is_url(file)) return jkt::Archive::open_path(file);
  remote::RemoteFile source(file, settings);
  return jkt::Archive::open_file(download(source));
}

std::unique_ptr<jkt::Archive> open_trusted(CacheState& state, const std::string& file) {
  return vetted(state, open_archive(file, state.settings()));
}

Written replace_archive(CacheState& state, const std::string& file, Former former,
                        const std::function<Written(jkt::Archive*, const File&)>& write) {
  check_file_name(file);
  if (remote::is_url(file)) return replace_at_url(state, file, former, write);
  const auto target = stamp_of(file);
  for (const std::string& key : {state.settings().signing_key, state.settings().trusted_keys}) {
    const auto stamp = stamp_of(key);
    if (target && stamp && target->same_file(*stamp))
      throw_usage(file + " is a key and would be overwritten; choose another name");
  }
  // Taken before the file is read, so that no other writer's entries slip in between.
  AtomicFile output(file);
  const bool reads =
      former == Former::needed || (former == Former::if_any && may_hold_entries(file));
  const Written written = write(reads ? open_trusted(state, file).get() : nullptr, output.file());
  output.sync();
  output.commit();
  return written;
}

}  // namespace gcache
