#include "frameworks/work_directory.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/process_table.hpp"
#include "base/text.hpp"

namespace gcache::frameworks {
namespace {

constexpr const char* work_prefix = "gcache-frameworks-";

void remove_if_abandoned(const std::string& path) {
  // A new one may not have been locked yet.
  constexpr time_t least_age_seconds = 60;
  const File directory = File::try_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status = {};
  if (directory && fstat(directory.descriptor(), &status) == 0 && status.st_uid == geteuid() &&
      status.st_mtime < time(nullptr) - least_age_seconds &&
      flock(directory.descriptor(), LOCK_EX | LOCK_NB) == 0 &&
      !is_in_some_environment(std::string(base_name(path))))
    remove_tree(path);
}

}  // namespace

WorkDirectory::WorkDirectory()
    : directory_(work_prefix), lock_(File::open(path(), O_RDONLY | O_DIRECTORY)) {
  flock(lock_.descriptor(), LOCK_SH | LOCK_NB);
  const std::string parent(directory_of(path()));
  try {
    for_each_name(parent, [&](std::string_view name) {
      if (name.starts_with(work_prefix)) remove_if_abandoned(path_in(parent, name));
    });
  } catch (const Error&) {
    // TMPDIR may be writable without being readable.
  }
}

WorkDirectory::~WorkDirectory() {
  try {
    if (is_in_some_environment(std::string(base_name(path())))) directory_.keep();
  } catch (const std::exception&) {
    directory_.keep();
  }
}

}  // namespace gcache::frameworks
