// The settings and credentials of AWS, from the places where Amazon's own tools look: the
// environment, and then a profile in ~/.aws. No metadata service is asked.
#pragma once

#include <map>
#include <mutex>

#include "remote/aws_signature.hpp"
#include "remote/http_client.hpp"

namespace gcache::remote {

// Thread-safe.
class AwsSettings {
 public:
  // Reads the environment and the profile, but runs nothing and connects to nothing. Throws a usage
  // error for a bad setting.
  AwsSettings();

  [[nodiscard]] const std::string& region() const { return region_; }
  // Returns the URL that the user has given for "S3" or "STS", or an empty string.
  [[nodiscard]] std::string endpoint_of(const std::string& service) const;
  // Returns the host of "s3" or "sts" at Amazon.
  [[nodiscard]] std::string amazon_host(const std::string& service) const;
  // Returns "virtual", "path" or "auto".
  [[nodiscard]] std::string addressing() const;

  // May run the profile's credential_process or ask STS, and then keeps the answer for a few
  // minutes. Throws Error if that fails.
  AwsCredentials credentials(const StoreOptions& options, const Certificates& certificates);

 private:
  [[nodiscard]] std::string setting(std::initializer_list<const char*> variables,
                                    const std::string& key) const;
  [[nodiscard]] AwsCredentials from_process() const;
  [[nodiscard]] AwsCredentials from_web_identity(const StoreOptions& options,
                                                 const Certificates& certificates) const;

  std::string profile_name_;
  std::map<std::string, std::string> profile_;
  std::string region_;
  // At most one of these two is set, and then `credentials_` come from it.
  std::string token_file_;
  std::string process_;

  std::mutex mutex_;
  AwsCredentials credentials_;
  std::optional<std::chrono::steady_clock::time_point> renewal_;
};

}  // namespace gcache::remote
