// Reads and replaces .jkt files, whether they are at a path, in a pipe or at a URL.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/writers_lock.hpp"
#include "cache/trust.hpp"
#include "gcache/gcache.hpp"
#include "jkt/archive.hpp"

namespace gcache {

// Throws a usage error if `file` is empty, or is a URL with an unknown scheme.
void check_file_name(const std::string& file);
// Returns false for a path that does not exist yet or is an empty file, such as mktemp creates. A
// URL is not fetched, and counts as true.
bool may_hold_entries(const std::string& file);

// Says whether JktFiles::replace reads the old file first, and whether that file has to exist.
enum class Existing { ignored, read_if_present, required };

// Gives access to .jkt files under one set of settings and keys. It holds only references, so the
// Session that owns those must outlive it. Thread-safe.
//
// Each function throws an Error that names the file if the file is corrupt, is not a .jkt file or
// cannot be reached. Reading a URL with no file at it throws remote::Absent.
struct JktFiles {
  // A callback that writes the new contents to the File. The Archive is the old file, and is valid
  // only during the call. It is null if the old file is absent or was not to be read.
  using Write = std::function<Written(jkt::Archive*, const File&)>;

  // Opens `file` without checking its signatures. A URL is downloaded to a temporary file first.
  [[nodiscard]] std::unique_ptr<jkt::Archive> open(const std::string& file) const;
  // Like open, but if trusted keys are set, it throws Untrusted unless they have signed every
  // entry.
  [[nodiscard]] std::unique_ptr<jkt::Archive> open_trusted(const std::string& file) const;

  // Replaces `file` atomically with what `write` produces. The old file, if it is read, is checked
  // as in open_trusted. Writers of a path take turns under a lock. For a URL, `write` is called
  // again if another writer may have changed the file in the meantime. If `write` returns
  // Written::kept, the file is left as it is. `timeout` limits the wait for a writer or a server
  // that makes no progress.
  Written replace(const std::string& file, Existing existing, const Write& write,
                  Timeout timeout = {}) const;

  const Settings& settings;
  Trust& trust;
};

}  // namespace gcache
