#pragma once

#include <string>
#include <utility>

namespace gcache {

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

}  // namespace gcache
