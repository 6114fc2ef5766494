// The backend for s3://BUCKET/KEY, either at Amazon or on the server that AWS_ENDPOINT_URL names.
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "remote/aws_settings.hpp"
#include "remote/backends/http.hpp"
#include "remote/url.hpp"
#include "remote/xml.hpp"

namespace gcache::remote {
namespace {

// A multipart upload can have up to 10,000 parts, and all but the last must be at least 5 MiB.
constexpr std::uint64_t least_part_bytes = 16 * mebibyte;
constexpr std::uint64_t max_parts = 10'000;

std::string s3_url(const std::string& name, const AwsSettings& settings) {
  const std::string path = name.substr(name.find("//") + 2);
  const std::string bucket = path.substr(0, path.find('/'));
  if (bucket.empty() || percent_encoded(bucket) != bucket) {
    throw_usage("'" + printable(without_secrets(name)) +
                "' names no bucket; write s3://BUCKET/PATH");
  }
  const std::string key = percent_encoded(path.substr(bucket.size()), "/");
  std::string endpoint = settings.endpoint_of("S3");
  // Amazon's certificates do not cover a host name with extra dots, so a bucket with a dot in its
  // name goes into the path.
  const bool prefers_host = endpoint.empty() && !contains(bucket, ".");
  if (endpoint.empty()) endpoint = "https://" + settings.amazon_host("s3");
  const std::string style = settings.addressing();
  if (style == "path" || (style == "auto" && !prefers_host)) return endpoint + "/" + bucket + key;
  return endpoint.insert(endpoint.find("//") + 2, bucket + ".") + key;
}

class S3Store : public HttpStore {
 public:
  S3Store(const std::string& url, const StoreOptions& options) : HttpStore(url, options) {
    if (!can_read_xml) throw Error("s3:// URLs need Expat, and this gcache was built without it");
    endpoint_.region = settings_.region();
    endpoint_.url = s3_url(url, settings_);
  }

  // Amazon is known to have them, and a policy may allow no object but the file.
  Conditions conditions() override {
    return settings_.endpoint_of("S3").empty() ? Conditions::enforced : HttpStore::conditions();
  }
  [[nodiscard]] bool always_has_versions() const override { return true; }

 private:
  void authorize(Endpoint& endpoint) override {
    endpoint.keys = settings_.credentials(options_, endpoint_.certificates);
  }

  [[nodiscard]] const char* advice(long status, std::string_view code) const override {
    if (code == "RequestTimeTooSkewed") return "; set this machine's clock";
    if (code == "SignatureDoesNotMatch")
      return "; either the secret key is wrong, or a proxy or the server reads the request "
             "otherwise than gcache signed it";
    if (code == "XAmzContentSHA256Mismatch") return "; the bytes changed on their way";
    if (is_any_of(code, {"PathStyleDomainForbidden", "SecondLevelDomainForbidden",
                         "PathStyleRequestNotAllowed"}))
      return "; set GCACHE_S3_ADDRESSING=virtual";
    if (status / 100 == 3 || code == "AuthorizationHeaderMalformed")
      return "; set AWS_REGION to the bucket's";
    if (status == 401 || status == 403 || code == "ExpiredToken")
      return "; check the AWS_* variables or the profile, and that they may also list the bucket";
    return status == 413 ? HttpStore::advice(status, code) : "";
  }

  // See s3_signature for how a query has to be written.
  HttpReply upload(const Endpoint& object, const Blob& bytes,
                   const std::vector<std::string>& headers) override {
    if (bytes.size() <= 2 * least_part_bytes) return HttpStore::upload(object, bytes, headers);
    HttpReply reply = send(object.extended("?uploads="), {"POST"});
    if (!reply.succeeded()) return reply;
    const std::string id = "uploadId=" + percent_encoded(xml_element(reply.text, "UploadId"));
    try {
      reply = upload_parts(object, id, bytes, headers);
    } catch (const Error&) {
      abort_upload(object, id);
      throw;
    }
    if (!reply.succeeded()) abort_upload(object, id);
    return reply;
  }

  HttpReply upload_parts(const Endpoint& object, const std::string& id, const Blob& bytes,
                         const std::vector<std::string>& headers) {
    const std::uint64_t part_bytes = std::max(least_part_bytes, bytes.size() / max_parts + 1);
    std::string list = "<CompleteMultipartUpload>";
    for (std::uint64_t offset = 0; offset < bytes.size(); offset += part_bytes) {
      const std::string number = std::to_string(offset / part_bytes + 1);
      const auto progress = [&](std::uint64_t done, std::uint64_t /*total*/) {
        if (options_.on_progress) options_.on_progress(offset + done, bytes.size());
      };
      HttpReply reply =
          send(object.extended(join({"?partNumber=", number, "&", id}, "")),
               {.method = "PUT", .bytes = bytes.part(offset, part_bytes), .progress = progress});
      if (!reply.succeeded()) return reply;
      list += join(
          {"<Part><PartNumber>", number, "</PartNumber><ETag>", reply.etag, "</ETag></Part>"}, "");
    }
    return complete(object.extended("?" + id), list + "</CompleteMultipartUpload>", headers);
  }

  // S3 answers 200 before it starts to join the parts, and reports a failure in the body.
  HttpReply complete(const Endpoint& upload, const std::string& list,
                     const std::vector<std::string>& headers) {
    for (int attempt = 1;; ++attempt) {
      HttpReply reply =
          send(upload, {.method = "POST", .headers = headers, .bytes = list, .takes_long = true});
      const std::string code = xml_element(reply.text, "Code");
      // A connection that breaks during the wait can look like an empty reply.
      if (!reply.succeeded() || (code.empty() && contains(reply.text, "CompleteMultipartUpload")))
        return reply;
      reply.status = code == "PreconditionFailed"           ? 412
                     : code == "ConditionalRequestConflict" ? 409
                                                            : 500;
      if (attempt >= options_.attempts ||
          !is_any_of(code, {"", "InternalError", "SlowDown", "ServiceUnavailable"}))
        return reply;
    }
  }

  // The server may be dead, so it gets one short attempt.
  void abort_upload(Endpoint object, const std::string& id) try {
    authorize(object);
    HttpClient({std::chrono::seconds(2)}).send(object.extended("?" + id), {"DELETE"});
  } catch (const Error&) {
    return;  // the parts stay invisible until a lifecycle rule of the bucket removes them
  }

  AwsSettings settings_;
};

}  // namespace

extern constinit const Backend s3_backend{
    open_as<S3Store>,
    "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_REGION AWS_DEFAULT_REGION "
    "AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL_STS AWS_PROFILE AWS_CONFIG_FILE HOME "
    "AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_ARN AWS_ROLE_SESSION_NAME "
    "GCACHE_S3_ADDRESSING"};

}  // namespace gcache::remote
