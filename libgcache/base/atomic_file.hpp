#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace gcache {

// Replaces a file in one step, or not at all.
//
// The new bytes go to a draft with a fixed name beside the target, and the draft is also the lock.
// So writers of one target take turns from construction to commit, which makes read-merge-write
// safe; and a draft left by a killed writer is cleared by the next one.
//
// A link is followed and an existing file keeps its permissions. A target that cannot be replaced
// (a pipe, a device, a descriptor) is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const File& file() const { return file_; }
  // Makes the new bytes outlive a power cut; call it before commit.
  void sync() const;
  void commit();

 private:
  std::string target_;
  std::string draft_;  // empty when writing directly, and after commit
  File file_;
};

// The descriptor that an output's name stands for: "-", "/dev/stdout", "/dev/fd/3" and the like.
std::optional<int> descriptor_named(std::string_view path);

// A file that holds these bytes already only gets a new date.
void replace_file(const std::string& path, std::string_view bytes);

}  // namespace gcache
