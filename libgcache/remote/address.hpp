// Where a URL leads, and who is asking.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace gcache::remote {

bool is_url(std::string_view name);
// For messages and reports: a URL loses its password and its query. A path stays as it is.
std::string without_secrets(const std::string& name);
// The same for every URL in a message.
std::string without_secrets_in(const std::string& message);
// Of Settings::remote. What is neither a URL nor a folder may be a mistyped URL, and is not shown.
std::string shown_remote(const std::string& place);
std::string percent_encoded(std::string_view text, std::string_view kept = "");

// Every variable that this file or libcurl heeds.
inline constexpr std::array server_variables{"GCACHE_TOKEN",
                                             "AWS_ACCESS_KEY_ID",
                                             "AWS_SECRET_ACCESS_KEY",
                                             "AWS_SESSION_TOKEN",
                                             "AWS_REGION",
                                             "AWS_DEFAULT_REGION",
                                             "AWS_ENDPOINT_URL",
                                             "AWS_ENDPOINT_URL_S3",
                                             "AWS_CA_BUNDLE",
                                             "CURL_CA_BUNDLE",
                                             "SSL_CERT_FILE",
                                             "http_proxy",
                                             "https_proxy",
                                             "HTTPS_PROXY",
                                             "all_proxy",
                                             "ALL_PROXY",
                                             "no_proxy",
                                             "NO_PROXY"};

struct Address {
  // Reads the environment. Throws a usage error.
  explicit Address(const std::string& name);

  // With `text` after its path.
  [[nodiscard]] Address extended(const std::string& text) const;
  [[nodiscard]] bool is_s3() const { return !region.empty(); }

  std::string url;
  std::string shown;
  std::string region;
  std::string access_key;
  std::string secret_key;
  // The bearer token, or S3's session token.
  std::string token;
  std::string certificates;
};

}  // namespace gcache::remote
