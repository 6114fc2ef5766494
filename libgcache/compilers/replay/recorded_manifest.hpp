#pragma once

#include <map>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "cache/inode_cache.hpp"
#include "cache/prefixes.hpp"

namespace gcache {

// Returns where the entry's prefixes were when it was recorded, keyed by their names. The
// compiler's path is under format::compiler_hint. The paths are untrusted, and any of them may be
// missing. Throws Corruption if the attachment does not decode.
std::map<std::string, std::string> hints_of(const Entry& entry);

// Finds the dependencies of a recorded compile again on this machine. The entry may be untrusted:
// it says where to look, but a file is accepted only if its digest matches. So an entry can name
// only files whose contents its author already knew. It is not thread-safe.
class RecordedManifest {
 public:
  // For each prefix that files were read from, finds a directory that has those files with the
  // recorded contents. It tries the entry's hint and then `directories`, but a pinned prefix can
  // only be at its recorded path. Throws an Error that names a header that cannot be found.
  //
  // `scratch` is a directory that must exist as long as the paths from path_of are used.
  RecordedManifest(const Entry& recorded, const std::vector<std::string>& directories,
                   std::string toolkit_headers, std::string scratch, InodeCache& inodes);

  // Returns the path of `location` on this machine. A prefix from which nothing was read may be
  // given a new, empty directory in `scratch`.
  [[nodiscard]] std::string path_of(const PrefixedPath& location);

  // Throws Error if the new entry `made` has a dependency that the recorded one lacks, or has with
  // another fingerprint. The toolkit's headers, checks for existence, absent paths and newly read
  // variables that are unset are allowed. `prefixes` are those of the new compile.
  void check_no_new_dependencies(const Entry& made, const Prefixes& prefixes) const;
  // Returns whether each file is a recorded dependency or a header of the toolkit. It takes the
  // place of `check_no_new_dependencies` for a compile that failed, which has no manifest.
  [[nodiscard]] bool are_all_known(const std::vector<std::string>& files_read) const;

 private:
  std::string locate(const std::string& prefix, const std::vector<std::string>& directories,
                     InodeCache& inodes);
  [[nodiscard]] bool is_toolkit_header(const std::string& path) const;

  std::vector<Dependency> dependencies_;
  std::map<std::string, std::string> hints_;
  std::map<std::string, std::string> prefixes_{{"", ""}};
  std::string toolkit_headers_;
  std::string scratch_;
};

}  // namespace gcache
