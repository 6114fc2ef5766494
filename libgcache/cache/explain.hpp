// Explains misses, in the words that `gcache why` shows.
#pragma once

#include <string>
#include <vector>

#include "cache/compilation.hpp"
#include "cache/store.hpp"

namespace gcache {

// Returns a phrase for each way in which `now` differs from `before`.
std::vector<std::string> differences(const Request& before, const Request& now,
                                     DisplayName display = as_stored);

// Explains why no entry has the key of `request`, by comparing it with the latest entries of the
// same name and describing the closest. Corrupt entries are skipped. Throws Error if the store or a
// file cannot be read.
std::string explain_unknown_request(const Request& request, const Compilation& compilation,
                                    Store& store, const std::vector<Storage*>& files,
                                    DisplayName display);

// Explains why no entry with `key` hit. Of the latest few, it takes the one with the fewest changed
// dependencies, as the others may be of other branches or checkouts. Returns an empty string if it
// finds no change. It throws as the function above does.
std::string explain_changes(const Digest& key, const Compilation& compilation, Store& store,
                            const std::vector<Storage*>& files, DisplayName display);

}  // namespace gcache
