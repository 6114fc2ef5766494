#include "cache/stamp_trust.hpp"

#include <elf.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include <cstring>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

// These are missing from linux/magic.h, at least from older ones.
constexpr unsigned long zfs = 0x2fc12fc1;
constexpr unsigned long bcachefs = 0xca451a4e;
constexpr unsigned long erofs = 0xe0f5e1e2;
constexpr unsigned long fuse = 0x65735546;
constexpr unsigned long lustre = 0x0bd00bd0;
constexpr unsigned long gpfs = 0x47504653;
constexpr unsigned long ceph = 0x00c36400;

using Types = std::initializer_list<unsigned long>;

bool is_image(unsigned long type) {
  return is_any_of(type, Types{SQUASHFS_MAGIC, erofs, ISOFS_SUPER_MAGIC});
}

// Large executables and libraries are trusted more than other files. A compiler is too large to
// hash for each hit, and is replaced whole rather than edited in place.
bool is_large_program(const File& file, const Stamp& stamp) {
  Elf64_Ehdr head{};
  if (stamp.size < mebibyte) return false;
  file.read_at(0, sizeof head).copy(reinterpret_cast<char*>(&head), sizeof head);
  return std::memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 &&
         (head.e_type == ET_EXEC || head.e_type == ET_DYN);
}

}  // namespace

FileSystemOf::FileSystemOf(const File& file) : file_(file) {
  struct statfs system = {};
  if (fstatfs(file.descriptor(), &system) == 0) type_ = static_cast<unsigned long>(system.f_type);
}

bool FileSystemOf::is_local() const {
  return is_image(type_) ||
         is_any_of(type_, Types{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                F2FS_SUPER_MAGIC, zfs, bcachefs, OVERLAYFS_SUPER_MAGIC});
}

Stamp FileSystemOf::fresh_stamp() const {
  struct statx unused = {};
  if (!is_local())
    statx(file_.descriptor(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
  return file_.stamp();
}

// The kernel write-protects a page when it starts to write it to disk, and the fault at the next
// write to that page updates the timestamps. For a file without dirty pages, this costs only a
// system call.
bool FileSystemOf::start_writeback() const {
  if (type_ != OVERLAYFS_SUPER_MAGIC) {
    return sync_file_range(file_.descriptor(), 0, 0,
                           SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0;
  }
  // Overlayfs does not pass sync_file_range on to the real file, and fdatasync would flush the
  // disk's cache each time. It does pass FIEMAP on. A layer on tmpfs refuses FIEMAP, which rightly
  // marks its stamps as unreliable.
  fiemap extents;                            // NOLINT(*-member-init)
  std::memset(&extents, 0, sizeof extents);  // clang refuses {} for its flexible array
  extents.fm_length = 1;
  extents.fm_flags = FIEMAP_FLAG_SYNC;
  return ioctl(file_.descriptor(), FS_IOC_FIEMAP, &extents) == 0;
}

StampTrust FileSystemOf::assess(const Stamp& stamp) const {
  // In a file system image the times are whatever its maker chose, often one fixed date: the next
  // image on the same loop device can hold other bytes under the same stamp.
  const bool has_made_up_times =
      stamp.changed == stamp.modified && stamp.changed % nanoseconds_per_second == 0;
  if (has_made_up_times &&
      (is_image(type_) || is_any_of(type_, Types{OVERLAYFS_SUPER_MAGIC, fuse})))
    return is_large_program(file_, stamp) ? StampTrust::in_this_process : StampTrust::never;
  if (is_local() && start_writeback()) return StampTrust::always;
  // FUSE is not in this list, because its server may answer from a cache of its own.
  const bool is_coherent = is_any_of(type_, Types{NFS_SUPER_MAGIC, lustre, gpfs, ceph});
  return (is_coherent && start_writeback()) || is_large_program(file_, stamp)
             ? StampTrust::when_fresh
             : StampTrust::never;
}

}  // namespace gcache
