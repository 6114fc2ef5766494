// libcurl, which is loaded on first use. Everything here throws Error if it is not installed.
#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include <string>
#include <string_view>

#include "remote/credential_sources.hpp"

#define CURL_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(::gcache::remote::libcurl(), #name))

namespace gcache::remote {

void* libcurl();

// Each part is empty if the URL does not have it. Only the user and the password are decoded.
struct UrlParts {
  // Throws a usage error, which does not show the URL's secrets, if it is malformed.
  explicit UrlParts(const std::string& url);

  // Returns the host, and the port unless it is the default of http or https.
  [[nodiscard]] std::string authority() const;
  // Returns the scheme and the authority in lower case, which together name one server.
  [[nodiscard]] std::string origin() const;

  std::string scheme, user, password, host, port, path, query;
};

// Percent-encodes every character except the unreserved ones of a URL and those in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

// Makes the transfers of `handle` trust these authorities.
void trust(CURL* handle, const Certificates& certificates);

// Returns the message for a transfer with `shown` that has failed, with a cure if one is known.
std::string describe_failure(const std::string& shown, CURLcode result);

}  // namespace gcache::remote
