#include "session/jkt_files.hpp"

#include <random>
#include <thread>

#include "base/atomic_file.hpp"
#include "base/private_places.hpp"
#include "base/text.hpp"
#include "jkt/transfer.hpp"
#include "remote/remote_file.hpp"

namespace gcache {
namespace {

// One of the competing writers succeeds in each round, so this allows for as many writers at once.
constexpr int max_merge_rounds = 40;
constexpr unsigned max_pause_milliseconds = 100;

std::unique_ptr<jkt::Archive> verify_signatures(Trust& trust, std::unique_ptr<jkt::Archive> archive,
                                                const AtomicFile* successor = nullptr) {
  if (!trust.demands_signatures()) return archive;
  trust.load();
  const auto entries = archive->list();
  for (const Summary& listed : *entries) {
    if (successor != nullptr) successor->show_progress();
    jkt::with_entry(*archive, listed.id, [&](EntryReader& entry) {
      trust.require(entry.read_all(mebibyte), archive->name());
    });
  }
  archive->set_origin(Origin::verified);
  return archive;
}

File download(remote::RemoteFile& file) {
  File copy = File::temporary();
  try {
    file.download(copy, [&](std::string_view start) { jkt::check_header(start, file.name()); });
  } catch (const Corruption& corruption) {
    jkt::throw_corrupt(file.name(), corruption);
  }
  copy.set_name(file.name());
  return copy;
}

std::unique_ptr<jkt::Archive> download_existing(Trust& trust, remote::RemoteFile& file,
                                                Existing existing) try {
  File copy = download(file);
  if (existing == Existing::read_if_present && copy.stamp().size == 0) return nullptr;
  return verify_signatures(trust, jkt::Archive::open_file(std::move(copy)));
} catch (const remote::Absent&) {
  if (existing == Existing::required) throw;
  return nullptr;
}

Written replace_at_url(const JktFiles& files, const std::string& url, Existing existing,
                       const JktFiles::Write& write, Timeout timeout) {
  remote::RemoteFile file(url, files.settings, timeout);
  Written written;
  for (unsigned round = 1; round <= max_merge_rounds; ++round) {
    existing == Existing::ignored ? file.begin_replacement() : file.begin_update();
    const auto held =
        existing == Existing::ignored ? nullptr : download_existing(files.trust, file, existing);
    if (file.has_last_upload()) return written;
    const File updated = File::temporary();
    written = write(held.get(), updated);
    if (written.kept || file.upload(updated)) return written;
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
    throw_usage("gcache does not speak " + scheme + "://, but " + remote::url_schemes("and") +
                "; or pipe the file through '-'");
  }
}

bool may_hold_entries(const std::string& file) {
  const auto stamp = stamp_of(file);
  return stamp ? stamp->size > 0 : !means_absent(errno) || remote::is_url(file);
}

std::unique_ptr<jkt::Archive> JktFiles::open(const std::string& file) const {
  check_file_name(file);
  if (!remote::is_url(file)) return jkt::Archive::open_path(file);
  remote::RemoteFile source(file, settings);
  return jkt::Archive::open_file(download(source));
}

std::unique_ptr<jkt::Archive> JktFiles::open_trusted(const std::string& file) const {
  return verify_signatures(trust, open(file));
}

Written JktFiles::replace(const std::string& file, Existing existing, const JktFiles::Write& write,
                          Timeout timeout) const {
  check_file_name(file);
  if (remote::is_url(file)) return replace_at_url(*this, file, existing, write, timeout);

  for (const std::string& key : {settings.signing_key, settings.trusted_keys}) {
    if (is_same_file(file, key))
      throw_usage(file + " is a key and would be overwritten; choose another name");
  }
  // This takes the writers' lock before the file is read, so that we cannot overwrite entries that
  // another writer adds in between.
  AtomicFile output(file, timeout);
  output.claim();
  close_default_file(file, output.file());
  const bool reads = existing == Existing::required ||
                     (existing == Existing::read_if_present && may_hold_entries(file));
  Written written =
      write(reads ? verify_signatures(trust, open(file), &output).get() : nullptr, output.file());
  if (written.kept) return written;
  output.sync();
  output.commit();
  return written;
}

}  // namespace gcache
