// Removes secrets from URLs, so that they can appear in messages and reports.
//
// This code cannot use libcurl's parser. It has to work on malformed URLs, because those are the
// ones that errors quote, and `gcache status` must not have to load libcurl.
#pragma once

#include <string>

namespace gcache::remote {

// Returns a URL without its user, password and query. In an s3:// URL, a '?' is part of the key and
// is kept. A path is returned unchanged.
std::string without_secrets(const std::string& name);
// Applies without_secrets to every URL in `message`.
std::string without_secrets_in(const std::string& message);

}  // namespace gcache::remote
