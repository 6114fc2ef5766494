// Reading and replacing a .jkt, be it at a path, in a pipe or at a URL.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/state.hpp"

namespace gcache {

// Throws a usage error for what cannot be the name of a .jkt file.
void check_file_name(const std::string& file);
// False for a path that does not exist yet, or is empty as mktemp makes it.
bool may_hold_entries(const std::string& file);
// Throws remote::Absent for a URL with nothing there.
std::unique_ptr<jkt::Archive> open_archive(const std::string& file, const Settings& settings);
// The same, but with trusted keys set it throws unless they stand behind every entry.
std::unique_ptr<jkt::Archive> open_trusted(CacheState& state, const std::string& file);

// What a writer wants of the file that it replaces.
enum class Former { ignored, if_any, needed };

// Replaces `file`, in one step, with what `write` puts out. That gets the former file, or null, and
// is called again if another writer changes that meanwhile.
Written replace_archive(CacheState& state, const std::string& file, Former former,
                        const std::function<Written(jkt::Archive*, const File&)>& write);

}  // namespace gcache
