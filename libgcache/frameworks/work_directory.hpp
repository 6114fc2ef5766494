// The directory in which one run's frameworks keep their caches.
//
// It is new for each run. So it holds only what was restored for this environment and what this run
// has compiled, and nothing lingers from another version, another key or a killed process.
#pragma once

#include "base/file.hpp"
#include "base/temporary_directory.hpp"

namespace gcache::frameworks {

class WorkDirectory {
 public:
  // Creates it in TMPDIR, and removes those that earlier runs of this user have abandoned there.
  // Throws Error if it cannot be created.
  WorkDirectory();
  // Removes it, unless a process such as a daemon may still use it. A later run then does.
  ~WorkDirectory();

  [[nodiscard]] const std::string& path() const { return directory_.path(); }

 private:
  TemporaryDirectory directory_;
  // Its lock shows that the run is alive, even to another PID namespace.
  File lock_;
};

}  // namespace gcache::frameworks
