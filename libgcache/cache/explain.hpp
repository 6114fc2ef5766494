#pragma once

#include <string>
#include <vector>

#include "cache/store.hpp"

namespace gcache {

// How `now` differs from `before`, in words.
std::vector<std::string> differences(const Request& before, const Request& now);

// Why no entry has the key of `request`: how it differs from the nearest one of the same name.
std::string explain_unknown_request(const Request& request, Store& store,
                                    const std::vector<Collection*>& files);

// The latest few entries of the request's name and compiler.
std::vector<Entry> read_relatives(const Request& request, Store& store,
                                  const std::vector<Collection*>& files,
                                  const std::function<bool(const EntryReader&)>& wanted);

}  // namespace gcache
