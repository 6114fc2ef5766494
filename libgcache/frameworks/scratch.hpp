// The directories that gcache gives to frameworks whose own cannot or must not be used.
#pragma once

#include <optional>
#include <string>

#include "base/process.hpp"
#include "base/temporary_directory.hpp"
#include "frameworks/framework.hpp"

namespace gcache::frameworks {

// Returns the path made absolute, without ".", ".." and a closing slash, as the hooks spell it.
std::string normal_path(const std::string& path);
// Returns the absolute `path` if it exists, or else the closest of its parents that does.
std::string nearest_existing(const std::string& path);

// A private directory that starts empty and lasts for one run. Its path is the same in the next
// run, as some items hold their own. It lies where libraries can be loaded from.
class Scratch : NonCopyable {
 public:
  Scratch() = default;
  // Removes it, unless a process such as a daemon may still use it. A later run then does.
  ~Scratch();

  // Creates it on the first call. Throws Error if there is no place for it.
  const std::string& path();
  [[nodiscard]] bool holds(std::string_view path) const;
  // Leaves it on disk for good, and returns its path.
  std::string keep() { return directory_->keep(); }

 private:
  std::optional<TemporaryDirectory> directory_;
};

// Returns the variable that moves a framework's cache into `directory`, and creates its new place.
Variables moving_variables(const Framework& framework, const std::string& directory);

// Returns the variables that move the caches of the driver and of all frameworks into `directory`,
// so that a program starts with those cold. Throws Error if their places cannot be created.
Variables cold_variables(const std::string& directory);

}  // namespace gcache::frameworks
