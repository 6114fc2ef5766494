#include "remote/address.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache::remote {
namespace {

// The first that is set. It goes into a header, and often comes from a file with a line end.
std::string header_value(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value = setting(name).value_or("");
    value.erase(value.find_last_not_of(" \r\n") + 1);
    if (printable(value) != value)
      throw_usage(std::string(name) + " holds a line break or another control character");
    if (!value.empty()) return value;
  }
  return {};
}

std::string s3_url(const std::string& name, const std::string& region) {
  const std::string path = name.substr(name.find("//") + 2);
  const std::string bucket = path.substr(0, path.find('/'));
  if (bucket.empty() || percent_encoded(bucket) != bucket) {
    throw_usage("'" + printable(without_secrets(name)) +
                "' names no bucket; write s3://BUCKET/PATH");
  }
  const std::string key = percent_encoded(path.substr(bucket.size()), "/");
  if (std::string endpoint = header_value({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
      !endpoint.empty()) {
    if (!starts_with_any(endpoint, {"http://", "https://"}))
      throw_usage("AWS_ENDPOINT_URL has to start with http:// or https://");
    endpoint.erase(endpoint.find_last_not_of('/') + 1);
    return endpoint + "/" + bucket + key;
  }
  const std::string host =
      "s3." + region + ".amazonaws.com" + (region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificates do not cover a name with more dots.
  return contains(bucket, ".") ? "https://" + host + "/" + bucket + key
                               : "https://" + bucket + "." + host + key;
}

}  // namespace

bool is_url(std::string_view name) {
  return starts_with_any(name, {"http://", "https://", "s3://"});
}

std::string without_secrets(const std::string& name) {
  if (!contains(name, "://")) return name;
  const std::size_t host = name.find("://") + 3;
  const std::size_t end = std::min(name.find_first_of("/?#", host), name.size());
  const std::string authority = name.substr(host, end - host);
  // A password that was not escaped can hold any of those three. What looks like a port then is
  // none.
  const std::size_t colon = authority.rfind(':');
  const bool ends_early = colon != std::string::npos && !authority.ends_with(']') &&
                          !parse_number(authority.substr(colon + 1));
  const std::size_t sign = name.rfind('@', ends_early ? std::string::npos : end);
  std::string shown = name;
  if (sign != std::string::npos && sign >= host) shown.erase(host, sign + 1 - host);
  return name.starts_with("s3://") ? shown : shown.substr(0, shown.find('?'));
}

std::string without_secrets_in(const std::string& message) {
  std::vector<std::string> words;
  for (const std::string_view word : split(message, ' '))
    words.push_back(without_secrets(std::string(word)));
  return join(words, " ");
}

std::string shown_remote(const std::string& place) {
  return place.empty() || place.starts_with('/') || is_url(place) ? without_secrets(place)
                                                                  : "(invalid)";
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char& letter : text) {
    const std::string_view one(&letter, 1);
    if (!identifier_at_start_of(one).empty() || contains("-.~", one) || contains(kept, one)) {
      encoded += letter;
      continue;
    }
    constexpr std::string_view digits = "0123456789ABCDEF";
    const auto byte = static_cast<unsigned char>(letter);
    encoded += {'%', digits[byte / 16], digits[byte % 16]};
  }
  return encoded;
}

Address::Address(const std::string& name) : shown(printable(without_secrets(name))) {
  if (const std::string file = header_value({"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"});
      !file.empty())
    certificates = absolute_path(file);
  if (!name.starts_with("s3://")) {
    url = percent_encoded(name, "%:/?#[]@!$&'()*+,;=");
    token = header_value({"GCACHE_TOKEN"});
    return;
  }
  region = header_value({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (region.empty()) region = "us-east-1";
  if (percent_encoded(region) != region) throw_usage("AWS_REGION is no region, such as eu-west-1");
  url = s3_url(name, region);
  access_key = header_value({"AWS_ACCESS_KEY_ID"});
  secret_key = header_value({"AWS_SECRET_ACCESS_KEY"});
  token = header_value({"AWS_SESSION_TOKEN"});
  if (access_key.empty() != secret_key.empty())
    throw_usage("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
}

Address Address::extended(const std::string& text) const {
  Address longer = *this;
  std::size_t end = std::min(url.find('?'), url.size());
  if (text.starts_with('/') && url[end - 1] == '/') longer.url.erase(--end, 1);
  longer.url.insert(end, text);
  return longer;
}

}  // namespace gcache::remote
