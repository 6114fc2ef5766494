// Decides when an unchanged stamp proves that a file's bytes are unchanged.
//
// Two things can break that rule. First, a write through a shared mapping updates the timestamps
// only if it is the first write to its page since the page was last written to disk, and on tmpfs
// perhaps never. Second, a network or FUSE file system answers `stat` from a cache, while `open`
// and `read` give the new bytes.
#pragma once

#include "base/file.hpp"

namespace gcache {

// When a matching stamp is enough to reuse a file's digest.
enum class StampTrust : char {
  always,
  // Only if the stamp comes from FileSystemOf::fresh_stamp.
  when_fresh,
  // Like when_fresh, but only within this process, which may have the file loaded.
  in_this_process,
  never,
};

// Answers questions about the file system that an open file is on. The File must outlive this
// object.
class FileSystemOf {
 public:
  explicit FileSystemOf(const File& file);

  // Returns the file's stamp, after making the kernel ask the file server, if there is one. That
  // also replaces any older stamp that the kernel has cached.
  [[nodiscard]] Stamp fresh_stamp() const;
  // Returns whether this is a known disk, image or overlay file system, whose `stat` is never
  // stale.
  [[nodiscard]] bool is_local() const;

  // Returns how far `stamp` can be trusted. Call it before reading the file, because it also starts
  // writeback, so that the next write through a mapping changes the stamp.
  [[nodiscard]] StampTrust assess(const Stamp& stamp) const;

 private:
  [[nodiscard]] bool start_writeback() const;

  const File& file_;
  unsigned long type_ = 0;
};

}  // namespace gcache
