// Decides when an unchanged stamp proves that a file's bytes are unchanged.
//
// Two things can break that rule. First, a write through a shared mapping updates the timestamps
// only if it is the first write to its page since the page was last written to disk, and on tmpfs
// perhaps never. Second, a network or FUSE file system answers `stat` from a cache, while `open`
// and `read` give the new bytes.
#pragma once

#include "base/file.hpp"
#include "cache/mapped_writes.hpp"

namespace gcache {

// When a matching stamp is enough to reuse a file's digest.
enum class StampTrust : char {
  always,
  // Only if the stamp comes from FileSystemOf::fresh_stamp.
  when_fresh,
  // Like when_fresh, but only as long as the file is kept in use, so that no other file system can
  // get its device number. That is worth it only for a large file, such as a compiler.
  while_mounted,
  never,
};

// Answers questions about the file system that an open file is on. The File must outlive this
// object.
class FileSystemOf {
 public:
  explicit FileSystemOf(const File& file) : file_(file), type_(file.descriptor()) {}

  // Returns the file's stamp, after making the kernel ask the file server, if there is one. That
  // also replaces any older stamp that the kernel has cached.
  [[nodiscard]] Stamp fresh_stamp() const;
  // Returns whether this is a known disk, image or overlay file system, whose `stat` is never
  // stale.
  [[nodiscard]] bool is_local() const { return type_.is_local(); }

  // Returns how far `stamp` can be trusted. Call it before reading the file, because it also starts
  // writeback, so that the next write through a mapping changes the stamp.
  [[nodiscard]] StampTrust assess(const Stamp& stamp) const;

 private:
  const File& file_;
  FileSystemType type_;
};

// Returns whether a process is seen to have a writable shared mapping of `file`, which must be open
// only for reading. Another user's file or process cannot be examined, except by root.
bool is_mapped_for_writing(const File& file);

// Reads a file, whatever its stamp, and returns whether it has this digest.
bool has_digest(const std::string& path, std::string_view digest);

}  // namespace gcache
