// Finds the items in a framework's directory, and converts between an item and an entry's outputs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/stamp.hpp"
#include "cache/entry.hpp"
#include "frameworks/framework.hpp"

namespace gcache::frameworks {

// An item's regular files as they were at one moment, by their paths inside it. An item that is a
// single file has one, with the empty path.
struct ItemFiles {
  std::map<std::string, Stamp> files;
  // The files of Role::bookkeeping, whose changes do not count.
  std::vector<std::string> bookkeeping;

  bool operator==(const ItemFiles& other) const { return files == other.files; }
};

// Returns the items under `directory` by name, which is their path relative to it. Symbolic links
// and special files are left out, and so is what lies over 32 directories deep or has a name of
// over 1,024 bytes. Throws Error if there are over 200,000 files.
std::map<std::string, ItemFiles> find_items(const Framework& framework,
                                            const std::string& directory);

// Returns the path of one of an item's files.
std::string path_of(const std::string& directory, const std::string& item, const std::string& file);

// Returns the item's files as outputs, or std::nullopt if it is incomplete or has changed since it
// was found. A large file is read later, and that throws Error if it changes meanwhile.
std::optional<std::vector<Output>> read_item(const std::string& directory, const std::string& name,
                                             const ItemFiles& item);

// Creates the item under `directory`, which is an absolute path, unless something is already there.
// Other processes see all of it or nothing; only a whole directory appears file by file.
//
// The names may come from anybody. Throws Error if one is not a plain relative path or leads
// through a symbolic link, and if a file cannot be written.
void write_item(const std::string& directory, const std::string& name,
                const std::vector<Output>& outputs);

}  // namespace gcache::frameworks
