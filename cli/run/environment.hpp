#pragma once

#include <optional>
#include <string>
#include <utility>

#include "run/child.hpp"

namespace gcache::cli {

// What puts a program's compiles through the store in `store_folder`, with hits from `file` too.
// They name absolute paths, so the program may change its folder.
Variables caching_variables(const std::string& store_folder,
                            const std::optional<std::string>& file);

// What points the frameworks' own caches into `folder`.
Variables cold_variables(const std::string& folder);

// For `eval` in a POSIX shell.
std::string as_exports(const Variables& variables);

// Goes with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

  // Leaves it on disk after all, and returns its path.
  std::string keep() { return std::exchange(path_, {}); }

 private:
  std::string path_;
};

}  // namespace gcache::cli
