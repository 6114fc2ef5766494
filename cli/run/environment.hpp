#pragma once

#include <optional>
#include <string>
#include <utility>

#include "gcache/gcache.hpp"
#include "run/child.hpp"

namespace gcache::cli {

// What puts a program's compiles through the store and the keys of `settings`, with hits from
// `file` too. They name absolute paths, so the program may change its folder.
Variables caching_variables(const Settings& settings, const std::optional<std::string>& file);

// What points the frameworks' own caches into `folder`.
Variables cold_variables(const std::string& folder);

// For `eval` in a POSIX shell.
std::string as_exports(const Variables& variables);

}  // namespace gcache::cli
