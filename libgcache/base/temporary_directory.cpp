#include "base/temporary_directory.hpp"

#include <ftw.h>

#include <cstdio>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache {

TemporaryDirectory::TemporaryDirectory(const std::string& prefix)
    : path_(absolute_path(system_temporary_directory()) + "/" + prefix + "XXXXXX") {
  const std::string parent(directory_of(path_));
  if (mkdtemp(path_.data()) == nullptr) throw_errno("make a temporary directory in", parent);
}

TemporaryDirectory::~TemporaryDirectory() {
  if (!path_.empty()) remove_tree(path_);
}

void remove_tree(const std::string& directory) {
  const auto remove_one = [](const char* path, const struct stat*, int, FTW*) {
    return std::remove(path), 0;
  };
  nftw(directory.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

}  // namespace gcache
