#pragma once

#include <map>
#include <string>
#include <vector>

#include "cache/inode_cache.hpp"

namespace gcache {

// Identifies a compiler by the contents of the files that it consists of, and detects their
// replacement during a compile. It is not thread-safe.
class CompilerFiles {
 public:
  explicit CompilerFiles(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  // Returns one digest for the contents of all the files, and remembers their stamps. Throws Error
  // if a file cannot be read or is being replaced, and ResourceError for a lack of descriptors or
  // memory.
  Digest digest(InodeCache& inodes);
  // Throws Uncacheable if a file has changed since the last call of `digest`.
  void check_unchanged() const;

 private:
  std::vector<std::string> paths_;
  std::vector<Stamp> stamps_;
  // The digests of the files whose stamps do not prove that they are unchanged, by path.
  std::map<std::string, Digest> unproven_;
};

}  // namespace gcache
