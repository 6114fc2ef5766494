#include "remote/aws_signature.hpp"

#include "base/text.hpp"
#include "remote/curl.hpp"

namespace gcache::remote {
namespace {

// OpenSSL's HMAC would link all its providers into the command, whose start-up is most of a hit.
std::string hmac(std::string key, std::string_view message) {
  if (key.size() > SHA256_CBLOCK) key = view(sha256(key));
  key.resize(SHA256_CBLOCK);
  const auto padded = [&](char pad) {
    std::string block = key;
    for (char& byte : block) byte = static_cast<char>(byte ^ pad);
    return block;
  };
  const Digest inner = sha256(padded(0x36).append(message));
  return std::string(view(sha256(padded(0x5c).append(view(inner)))));
}

std::string timestamp_of(std::time_t now) {
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &parts)};
}

}  // namespace

std::vector<std::string> s3_signature(const std::string& method, const std::string& url,
                                      const std::string& region, const AwsCredentials& keys,
                                      const Digest& body, std::time_t now) {
  const UrlParts parts(url);
  const std::string time = timestamp_of(now);
  std::vector<std::string> headers{"host:" + parts.authority(),
                                   "x-amz-content-sha256:" + to_hex(view(body)),
                                   "x-amz-date:" + time};
  if (!keys.session_token.empty()) headers.push_back("x-amz-security-token:" + keys.session_token);
  std::vector<std::string> names = headers;
  for (std::string& name : names) name.resize(name.find(':'));
  const std::string request = join({method, parts.path, parts.query, join(headers, "\n"), "",
                                    join(names, ";"), to_hex(view(body))},
                                   "\n");

  const std::vector<std::string> scope{time.substr(0, 8), region, "s3", "aws4_request"};
  std::string key = "AWS4" + keys.secret_key;
  for (const std::string& step : scope) key = hmac(key, step);
  const std::string algorithm = "AWS4-HMAC-SHA256";
  const std::string signature =
      hmac(key, join({algorithm, time, join(scope, "/"), to_hex(view(sha256(request)))}, "\n"));
  headers.front() = "Authorization: " + algorithm + " Credential=" + keys.access_key + "/" +
                    join(scope, "/") + ", SignedHeaders=" + join(names, ";") +
                    ", Signature=" + to_hex(signature);
  return headers;
}

}  // namespace gcache::remote
