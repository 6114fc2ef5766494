#include "cache/digest_memo.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

constexpr std::size_t max_records = 20'000;
constexpr std::string_view table_suffix = ".digests";
// Longer than a tick of any file system's clock.
constexpr std::int64_t settling_time = 2 * nanoseconds_per_second;
constexpr std::int64_t table_lifetime = nanoseconds_per_second * 7 * 86400;

std::uint64_t file_number(const Stamp& stamp) {
  return stamp.inode ^ (stamp.device * 0x9e3779b97f4a7c15);
}

std::uint64_t proof_of(const Stamp& stamp, const Digest& digest) {
  const Digest hash = Sha256()
                          .add({reinterpret_cast<const char*>(&stamp), sizeof stamp})
                          .add(view(digest))
                          .finish();
  std::uint64_t proof = 0;
  std::memcpy(&proof, hash.data(), sizeof proof);
  return proof;
}

// In a file system image the times are whatever its maker chose, often one fixed date: the next
// image on the same loop device can hold other bytes under the same stamp.
bool may_be_in_image(const File& file, const Stamp& stamp) {
  if (stamp.changed != stamp.modified || stamp.changed % nanoseconds_per_second != 0) return false;
  struct statfs system = {};
  if (fstatfs(file.descriptor(), &system) != 0) return true;
  constexpr long fuse_magic = 0x65735546;
  return system.f_type == SQUASHFS_MAGIC || system.f_type == EROFS_SUPER_MAGIC_V1 ||
         system.f_type == ISOFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC ||
         system.f_type == fuse_magic;
}

}  // namespace

std::vector<DigestMemo::Record>::iterator DigestMemo::position_of(const Stamp& stamp) {
  const std::uint64_t number = file_number(stamp);
  return std::partition_point(table_.begin(), table_.end(),
                              [&](const Record& record) { return record.file < number; });
}

std::optional<Digest> DigestMemo::recall(const Stamp& stamp) {
  const std::lock_guard guard(mutex_);
  load_once();
  const auto known = position_of(stamp);
  if (known == table_.end() || known->file != file_number(stamp) ||
      known->proof != proof_of(stamp, known->digest)) {
    return std::nullopt;
  }
  return known->digest;
}

std::optional<Digest> DigestMemo::digest(const std::string& path, const Stamp& stamp) {
  if (const auto known = recall(stamp)) return known;

  const std::int64_t now = now_nanoseconds();
  const File file = File::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file || file.stamp() != stamp) return std::nullopt;
  Sha256 hash;
  std::uint64_t size = 0;
  try {
    file.drain([&](std::string_view piece) {
      // Files under /proc misstate their size, and some never end.
      if ((size += piece.size()) > stamp.size) throw Error("longer than its size");
      hash.add(piece);
    });
  } catch (const Error&) {
    return std::nullopt;
  }
  if (size != stamp.size || file.stamp() != stamp) return std::nullopt;
  const Digest digest = hash.finish();
  if (stamp.changed > now - settling_time || may_be_in_image(file, stamp)) return digest;

  const Record record{file_number(stamp), proof_of(stamp, digest), now, digest};
  const std::lock_guard guard(mutex_);
  learnt_.push_back(record);
  table_.insert(position_of(stamp), record);  // ahead of any outdated record of the same file
  return digest;
}

void DigestMemo::load_once() {
  if (path_) return;
  const auto machine = boot_id();
  path_ = machine ? folder_ + "/" + *machine + std::string(table_suffix) : "";
  table_ = read_table();
}

std::vector<DigestMemo::Record> DigestMemo::read_table() const {
  const File file = File::try_open(path_.value_or(""), O_RDONLY | O_NONBLOCK);
  if (!file) return {};
  try {
    std::vector<Record> table(std::min(file.stamp().size / sizeof(Record), max_records));
    file.read(reinterpret_cast<char*>(table.data()), table.size() * sizeof(Record));
    return table;
  } catch (const Error&) {
    return {};
  }
}

void DigestMemo::save() {
  const std::lock_guard guard(mutex_);
  if (learnt_.empty() || !path_ || path_->empty()) return;
  std::vector<Record> table = std::exchange(learnt_, {});
  std::reverse(table.begin(), table.end());
  const std::vector<Record> on_disk = read_table();
  table.insert(table.end(), on_disk.begin(), on_disk.end());

  const auto by_file = [](const Record& a, const Record& b) { return a.file < b.file; };
  const auto same_file = [](const Record& a, const Record& b) { return a.file == b.file; };
  std::stable_sort(table.begin(), table.end(), by_file);
  table.erase(std::unique(table.begin(), table.end(), same_file), table.end());
  if (table.size() > max_records) {
    std::sort(table.begin(), table.end(),
              [](const Record& a, const Record& b) { return a.learnt > b.learnt; });
    table.resize(max_records);
    std::sort(table.begin(), table.end(), by_file);
  }
  table_ = std::move(table);
  try {
    make_folders(folder_);
    if (on_disk.empty()) remove_old_tables();
    // Written in place and unlocked: no process waits for another, and the proofs catch a mix-up.
    const File file = File::open(*path_, O_WRONLY | O_CREAT | O_NONBLOCK);
    const std::size_t size = table_.size() * sizeof(Record);
    file.write_at(0, {reinterpret_cast<const char*>(table_.data()), size});
    file.truncate(size);
  } catch (const Error&) {
    return;
  }
}

void DigestMemo::remove_old_tables() const {
  for_each_name(folder_, [&](std::string_view name) {
    const std::string path = folder_ + "/" + std::string(name);
    const auto stamp = stamp_of(path);
    if (name.ends_with(table_suffix) && stamp &&
        stamp->modified < now_nanoseconds() - table_lifetime) {
      unlink(path.c_str());
    }
  });
}

}  // namespace gcache
