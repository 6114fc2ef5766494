// Creates files and directories inside a directory that several users share.
//
// What one user creates there has to be writable for the others, whatever the umask. So it gets the
// group of its parent directory, and that directory's permissions for group and others. A directory
// counts as shared if its group or others may write to it, unless it is sticky and not
// set-group-ID, like /tmp.
#pragma once

#include <sys/types.h>

#include <string>

#include "base/file.hpp"

namespace gcache {

// The group and permissions that a shared directory passes on to its contents.
class SharedPermissions {
 public:
  // If `directory` is not shared or does not exist, the object converts to false and changes
  // nothing.
  explicit SharedPermissions(const std::string& directory);

  explicit operator bool() const { return rights_ != 0; }
  // Gives the group and permissions to a file or directory that this user owns. A failure is
  // ignored, and shows only when another user is denied access.
  void apply(const File& file) const;
  // Calls apply() on `path` and on all that this user owns under it. Skips symbolic links, files
  // with several hard links, and directories that have the permissions already. Throws Error if a
  // directory cannot be listed.
  void apply_to_tree(const std::string& path) const;

 private:
  mode_t rights_ = 0;
  gid_t group_ = 0;
};

// Opens `path` without following a link at its end. If the file is missing, creates it in such a
// way that no other user ever sees it with too few permissions. Throws Error on failure, and also
// rather than use up a file system's last inodes.
File open_shared(const std::string& path, int flags);
// Creates a directory and its missing parents, with the same guarantee and errors as open_shared.
//
// The last `depth` components of the path are gcache's own. Those above them are the user's choice
// and may be private, so they are shared only inside a directory that has the set-group-ID bit. The
// one just above them is the store, which private_places.hpp may close to others.
void make_shared_directories(const std::string& path, int depth = 1);

}  // namespace gcache
