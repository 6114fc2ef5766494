#include "compilers/compiler_files.hpp"

#include "base/file.hpp"
#include "cache/compilation.hpp"

namespace gcache {

Digest CompilerFiles::digest(InodeCache& inodes) {
  Sha256 all;
  stamps_.clear();
  unproven_.clear();
  for (const std::string& path : paths_) {
    auto stamp = stamp_of(path);
    const auto digest = stamp && stamp->is_file() ? inodes.digest(path, *stamp) : std::nullopt;
    if (!digest && is_resource_error(errno)) throw_errno("read", path);
    if (!stamp || !digest) throw Error(path + " cannot be read, or is being replaced");
    stamps_.push_back(*stamp);
    if (!inodes.knows(*stamp)) unproven_[path] = *digest;
    if (paths_.size() == 1) return *digest;
    all.add(view(*digest));
  }
  return all.finish();
}

void CompilerFiles::check_unchanged() const {
  for (std::size_t i = 0; i < stamps_.size(); ++i) {
    if (stamp_of(paths_[i]) != stamps_[i]) throw Uncacheable(uncached::input_changed, paths_[i]);
  }
  for (const auto& [path, digest] : unproven_) {
    if (!has_digest(path, view(digest))) throw Uncacheable(uncached::input_changed, path);
  }
}

}  // namespace gcache
