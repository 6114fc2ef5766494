#include "remote/aws_settings.hpp"

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "remote/credential_sources.hpp"
#include "remote/url.hpp"
#include "remote/xml.hpp"

namespace gcache::remote {
namespace {

// Temporary credentials last for at least fifteen minutes.
constexpr std::chrono::minutes time_until_renewal{5};

std::string without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(blanks) + 1));
}

// Adds the settings of one section, and returns whether there is such a section. A nested setting,
// such as addressing_style under s3, is taken like any other.
bool read_section(const std::string& path, Choices names,
                  std::map<std::string, std::string>& into) {
  const std::string text = settings_text(path);
  bool is_inside = false;
  bool was_found = false;
  for (const std::string_view raw : split(text, '\n')) {
    const std::string line = without_blanks(raw);
    if (line.starts_with('[')) {
      is_inside = is_any_of(without_blanks(line.substr(1, line.find(']') - 1)), names);
      was_found = was_found || is_inside;
    } else if (const std::size_t sign = line.find('='); is_inside && sign != line.npos) {
      into[lower_case(without_blanks(line.substr(0, sign)))] =
          without_blanks(line.substr(sign + 1));
    }
  }
  return was_found;
}

// The keys go into headers.
AwsCredentials checked(AwsCredentials keys, const std::string& source) {
  const std::string all = keys.access_key + keys.secret_key + keys.session_token;
  if (keys.access_key.empty() || keys.secret_key.empty() || printable(all) != all)
    throw Error(source + " gives no access key and secret key");
  return keys;
}

}  // namespace

AwsSettings::AwsSettings() : profile_name_(header_value({"AWS_PROFILE"})) {
  const bool is_named = !profile_name_.empty();
  if (!is_named) profile_name_ = "default";
  const bool is_configured = read_section(settings_path("AWS_CONFIG_FILE", ".aws/config"),
                                          {"profile " + profile_name_, profile_name_}, profile_);
  const bool has_keys = read_section(
      settings_path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"), {profile_name_}, profile_);
  region_ = setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (region_.empty()) region_ = "us-east-1";
  if (percent_encoded(region_) != region_)
    throw_usage("AWS_REGION is no region, such as eu-west-1");

  credentials_ = {header_value({"AWS_ACCESS_KEY_ID"}), header_value({"AWS_SECRET_ACCESS_KEY"}),
                  header_value({"AWS_SESSION_TOKEN"})};
  if (credentials_.access_key.empty() != credentials_.secret_key.empty())
    throw_usage("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
  if (!credentials_.access_key.empty()) return;
  if (is_named && !is_configured && !has_keys)
    throw_usage("AWS_PROFILE names " + profile_name_ + ", which is in neither file of ~/.aws");
  if (const std::string path = setting({"AWS_WEB_IDENTITY_TOKEN_FILE"}, "web_identity_token_file");
      !path.empty()) {
    token_file_ = absolute_path(path);
  } else if (profile_.contains("role_arn") || profile_.contains("sso_account_id")) {
    // An earlier gcache ignored the default profile, and its anonymous requests may do.
    if (is_named) {
      throw_usage("gcache cannot sign in as the profile " + profile_name_ +
                  " does; run eval \"$(aws configure export-credentials --format env)\"");
    }
  } else if (profile_.contains("aws_access_key_id")) {
    credentials_ = checked({profile_["aws_access_key_id"], profile_["aws_secret_access_key"],
                            profile_["aws_session_token"]},
                           "the profile " + profile_name_);
  } else {
    process_ = setting({}, "credential_process");
  }
}

std::string AwsSettings::setting(std::initializer_list<const char*> variables,
                                 const std::string& key) const {
  const std::string value = header_value(variables);
  return value.empty() && profile_.contains(key) ? profile_.at(key) : value;
}

std::string AwsSettings::endpoint_of(const std::string& service) const {
  const std::string own = "AWS_ENDPOINT_URL_" + service;
  std::string url = setting({own.c_str(), "AWS_ENDPOINT_URL"}, "endpoint_url");
  if (!url.empty() && !starts_with_any(url, {"http://", "https://"}))
    throw_usage("AWS_ENDPOINT_URL has to start with http:// or https://");
  return url.erase(url.find_last_not_of('/') + 1);
}

std::string AwsSettings::amazon_host(const std::string& service) const {
  return service + "." + region_ + ".amazonaws.com" + (region_.starts_with("cn-") ? ".cn" : "");
}

std::string AwsSettings::addressing() const {
  const std::string style = setting({"GCACHE_S3_ADDRESSING"}, "addressing_style");
  if (!is_any_of(style, {"", "auto", "path", "virtual"}))
    throw_usage("GCACHE_S3_ADDRESSING or addressing_style is none of auto, path and virtual");
  return style.empty() ? "auto" : style;
}

AwsCredentials AwsSettings::from_process() const {
  const std::string source = "the credential_process of the profile " + profile_name_;
  const Answer answer = ask_program("/bin/sh", {"-c", process_});
  if (!answer.succeeded) throw Error(source + " has failed; run it to see why");
  const auto field = [&](const char* name) {
    return json_text(answer.printed, {name}).value_or("");
  };
  return checked({field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")}, source);
}

// The token is read each time, as Kubernetes replaces it.
AwsCredentials AwsSettings::from_web_identity(const StoreOptions& options,
                                              const Certificates& certificates) const {
  const std::string role = setting({"AWS_ROLE_ARN"}, "role_arn");
  if (role.empty()) throw_usage("a web identity token needs AWS_ROLE_ARN too");
  const std::string session = setting({"AWS_ROLE_SESSION_NAME"}, "role_session_name");
  const std::string form =
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=" + percent_encoded(role) +
      "&RoleSessionName=" + percent_encoded(session.empty() ? "gcache" : session) +
      "&WebIdentityToken=" + percent_encoded(without_blanks(read_file(token_file_, 1 << 20)));
  std::string url = endpoint_of("STS");
  if (url.empty()) url = "https://" + amazon_host("sts");
  const Endpoint service{url + "/", printable(without_secrets(url)), certificates};
  const HttpReply reply = HttpClient(options).send(service, {"POST", {form_header}, form});
  const auto field = [&](const char* name) { return xml_element(reply.text, name); };
  if (!reply.succeeded()) {
    throw Error(service.shown + " refuses the web identity token: " + std::to_string(reply.status) +
                " " + std::string(identifier_at_start_of(field("Code")).substr(0, 40)) +
                "; check AWS_ROLE_ARN and the role's trust policy");
  }
  return checked({field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")},
                 service.shown);
}

AwsCredentials AwsSettings::credentials(const StoreOptions& options,
                                        const Certificates& certificates) {
  const std::lock_guard guard(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if ((!token_file_.empty() || !process_.empty()) && now >= renewal_.value_or(now)) {
    credentials_ = process_.empty() ? from_web_identity(options, certificates) : from_process();
    renewal_ = now + time_until_renewal;
  }
  return credentials_;
}

}  // namespace gcache::remote
