// Signature Version 4 for S3. libcurl can sign too, but its versions differ in how they encode a
// query, and several get a `+` in the id of an upload wrong.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "base/sha256.hpp"

namespace gcache::remote {

struct AwsCredentials {
  // Empty for anonymous requests.
  std::string access_key;
  std::string secret_key;
  std::string session_token;
};

// Returns the header lines that sign a request. The path and the query of `url` are signed as they
// are written, so they must be fully percent-encoded. The parameters must be sorted, and each needs
// an "=" even if it has no value.
std::vector<std::string> s3_signature(const std::string& method, const std::string& url,
                                      const std::string& region, const AwsCredentials& keys,
                                      const Digest& body, std::time_t now);

}  // namespace gcache::remote
