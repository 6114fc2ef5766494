#pragma once

#include <string>
#include <utility>
#include "base/non_copyable.hpp"

namespace gcache {

// A new private directory in TMPDIR, which the destructor removes with all its contents. The
// constructor throws Error if it cannot be created.
class TemporaryDirectory : NonCopyable {
 public:
  // Its name is `prefix` and six random characters.
  explicit TemporaryDirectory(const std::string& prefix = "gcache-");
  ~TemporaryDirectory();

  [[nodiscard]] const std::string& path() const { return path_; }

  // Gives up ownership, so that the directory stays on disk, and returns its path.
  std::string keep() { return std::exchange(path_, {}); }

 private:
  std::string path_;
};

// Removes a directory and its contents as far as possible. It follows no symbolic link, and leaves
// other file systems alone.
void remove_tree(const std::string& directory);

}  // namespace gcache
