#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/blob.hpp"
#include "base/claim.hpp"
#include "base/file.hpp"
#include "base/non_copyable.hpp"
#include "base/writers_lock.hpp"

namespace gcache {

// Replaces a file in one step, or not at all. The new bytes go to a temporary file beside the
// target, under a name that no other writer has, and commit() renames that file over the target. If
// the object is destroyed before commit(), the temporary file is removed and the target is
// unchanged.
//
// A symbolic link is followed, and an existing file keeps its permissions. A target that cannot be
// replaced (a pipe, a device or a descriptor) is written directly, with no such guarantee.
//
// Failures throw Error. An AtomicFile is not thread-safe.
class AtomicFile : NonCopyable {
 public:
  // Holds a WritersLock from construction to commit(), so writers of one target take turns, and
  // each can safely read the old contents first. A temporary file that a killed writer left is
  // removed by the next one. Throws Error if another writer makes no progress for `timeout`.
  explicit AtomicFile(const std::string& path, Timeout timeout = {});
  // Selects the constructor that takes no lock. Use it for a brief write that does not depend on
  // the old contents. Where the file system allows it, the temporary file has no name before
  // commit(), so a killed writer leaves nothing.
  struct WithoutLock {};
  AtomicFile(const std::string& path, WithoutLock);
  ~AtomicFile();

  // The file to write the new contents to.
  [[nodiscard]] const File& file() const { return file_; }
  // Has a later gcache remove the temporary file if this one is killed. That takes some tens of
  // microseconds, so call it only before a long write.
  void claim();
  // Keeps waiting writers from timing out during work that does not make the temporary file grow.
  void show_progress() const;
  // Flushes the new bytes to the disk, so that they survive a power cut. Call it before commit().
  void sync() const;
  // Closes file(), renames it over the target and releases the lock.
  void commit();

 private:
  // Sets `target_` and returns true if `path` can be replaced. Otherwise opens it for direct
  // writing and returns false.
  bool find_target(const std::string& path);
  void create_temp_file(const std::string& temp_path, const std::string& shown);
  bool create_unnamed_file(const std::string& shown);
  void inherit_permissions() const;
  // Gives the unnamed file the target's name and returns true, or else a temporary one.
  bool link_unnamed_file();

  std::optional<WritersLock> lock_;
  std::string target_;
  std::string temp_path_;  // empty when writing directly or to an unnamed file, and after commit
  bool is_unnamed_ = false;
  std::optional<Claim> claim_;
  File file_;
};

// Returns the descriptor that an output name such as "-", "/dev/stdout" or "/dev/fd/3" stands for,
// or std::nullopt for an ordinary path.
std::optional<int> descriptor_named(std::string_view path);

// Atomically replaces the file at `path` with `bytes`, without a lock. If the file already holds
// these bytes, only its timestamps are updated. Throws Error.
void replace_file(const std::string& path, const Blob& bytes);

}  // namespace gcache
