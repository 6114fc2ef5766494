#include "base/temporary_folder.hpp"

#include <ftw.h>

#include <cstdio>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache {

TemporaryFolder::TemporaryFolder()
    : path_(absolute_path(setting("TMPDIR").value_or("/tmp")) + "/gcache-XXXXXX") {
  const std::string parent(folder_of(path_));
  if (mkdtemp(path_.data()) == nullptr) throw_errno("make a temporary folder in", parent);
}

TemporaryFolder::~TemporaryFolder() {
  const auto remove_one = [](const char* path, const struct stat*, int, FTW*) {
    return std::remove(path), 0;
  };
  if (!path_.empty()) nftw(path_.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

}  // namespace gcache
