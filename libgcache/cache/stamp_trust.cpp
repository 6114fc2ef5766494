#include "cache/stamp_trust.hpp"

#include <csignal>

#include "base/blob.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

// A lease is refused while any process has the file open for writing, as a writable mapping does
// even after its descriptor is closed. Only the file's owner and root can ask.
bool is_open_for_writing(const File& file) {
  // A writer that comes during the lease sends its holder a signal. This one is ignored by default.
  if (fcntl(file.descriptor(), F_SETSIG, SIGURG) != 0) return false;
  if (fcntl(file.descriptor(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(file.descriptor(), F_SETLEASE, F_UNLCK);
  return false;
}

// The device is not compared, because on an overlay it may be that of either file system.
bool maps_for_writing(std::string_view process, std::uint64_t inode) try {
  const std::string maps = read_file("/proc/" + std::string(process) + "/maps", 64 * mebibyte);
  return std::ranges::any_of(split(maps, '\n'), [&](std::string_view line) {
    if (!contains(line, "s ")) return false;
    const std::vector<std::string_view> fields = split(line, ' ');
    return fields.size() > 4 && contains(fields[1], "w") && fields[1].ends_with('s') &&
           parse_number(fields[4]) == inode;
  });
} catch (const Error&) {
  return false;  // it has ended, or is another user's
}

}  // namespace

Stamp FileSystemOf::fresh_stamp() const {
  struct statx unused = {};
  if (!is_local())
    statx(file_.descriptor(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
  return file_.stamp();
}

StampTrust FileSystemOf::assess(const Stamp& stamp) const {
  const bool shows_writes = make_writes_show(file_.descriptor(), type_);
  // In a file system image the times are whatever its maker chose, often one fixed date: the next
  // image on the same loop device can hold other bytes under the same stamp. An overlay has such
  // times from an image below it, and a write gives the file real ones.
  const bool has_made_up_times =
      stamp.changed == stamp.modified && stamp.changed % nanoseconds_per_second == 0;
  if (has_made_up_times && (type_.is_image() || type_.is_overlay()))
    return stamp.size >= mebibyte ? StampTrust::while_mounted : StampTrust::never;
  if (!shows_writes) return StampTrust::never;
  return is_local() ? StampTrust::always : StampTrust::when_fresh;
}

// Being open is not enough: a program often keeps its temporary source open while it is compiled,
// and a `write` does change the stamp.
bool is_mapped_for_writing(const File& file) try {
  if (!is_open_for_writing(file)) return false;
  const std::uint64_t inode = file.stamp().inode;
  bool is_mapped = false;
  for_each_name("/proc", [&](std::string_view name) {
    is_mapped = is_mapped || (parse_number(name) && maps_for_writing(name, inode));
  });
  return is_mapped;
} catch (const Error&) {
  return true;
}

bool has_digest(const std::string& path, std::string_view digest) try {
  return view(digest_of(Blob::of_file(path))) == digest;
} catch (const Error&) {
  return false;
}

}  // namespace gcache
