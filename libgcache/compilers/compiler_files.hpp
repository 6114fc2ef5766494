#pragma once

#include <string>
#include <vector>

#include "cache/digest_memo.hpp"

namespace gcache {

// The files that a compiler consists of. Their bytes are its identity.
class CompilerFiles {
 public:
  explicit CompilerFiles(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  Digest digest(DigestMemo& memo);
  // Throws Uncacheable if one has been replaced since `digest`.
  void check_unchanged() const;

 private:
  std::vector<std::string> paths_;
  std::vector<Stamp> stamps_;
};

}  // namespace gcache
