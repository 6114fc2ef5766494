// The directory in which one run's frameworks keep their caches.
//
// It is new for each run. So it holds only what was restored for this environment and what this run
// has compiled, and nothing lingers from another version, another key or a killed process.
#pragma once

#include "base/temporary_directory.hpp"

namespace gcache::frameworks {

class WorkDirectory {
 public:
  // Creates it in TMPDIR. Throws Error if it cannot be created.
  WorkDirectory() : directory_("gcache-frameworks-") {}
  // Removes it, unless a process such as a daemon may still use it. A later run then does.
  ~WorkDirectory();

  [[nodiscard]] const std::string& path() const { return directory_.path(); }

 private:
  TemporaryDirectory directory_;
};

}  // namespace gcache::frameworks
