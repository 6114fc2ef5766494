#include "remote/remote_file.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/units.hpp"

namespace gcache::remote {
namespace {

constexpr int attempts = 4;
// A command that was asked for waits longer than a compile does.
constexpr int patience_factor = 10;
constexpr std::size_t checked_start_bytes = 64;
// S3 takes up to 10,000 parts, each but the last of at least 5 MiB.
constexpr std::uint64_t least_part_bytes = 16 * mebibyte;
constexpr std::uint64_t max_parts = 10'000;

}  // namespace

RemoteFile::RemoteFile(const std::string& url, const Settings& settings)
    : address_(url),
      settings_(settings),
      http_(patience_factor * settings.remote_timeout, attempts) {
  if (address_.shown.ends_with('/') ||
      std::count(address_.shown.begin(), address_.shown.end(), '/') < 3) {
    throw_usage(address_.shown + " names no file; end it in one, such as /ci.jkt");
  }
}

void RemoteFile::download(const File& copy, const Sink& check_start) {
  std::uint64_t size = 0;
  const auto take = [&](std::string_view piece) {
    copy.write_at(size, piece);
    const bool was_short = size < checked_start_bytes;
    size += piece.size();
    if (was_short && size >= checked_start_bytes) check_start(copy.read_at(0, checked_start_bytes));
  };
  const HttpReply reply = http_.send(address_, {.sink = take,
                                                .restart = [&] { copy.truncate(size = 0); },
                                                .progress = settings_.on_progress});
  exists_ = reply.succeeded();
  etag_ = exists_ ? reply.etag : "";
  if (reply.is_absent()) throw Absent("cannot read " + name() + ": there is no such file");
  if (!exists_) throw_refusal("read", address_, reply);
}

// A server without them ignores the header, and only a write shows that.
bool RemoteFile::has_conditional_writes() {
  if (!probe_status_) {
    const Address probe = address_.extended(".gcache-probe");
    const HttpReply reply =
        http_.send(probe, {.method = "PUT", .headers = {condition_for("\"gcache\"")}});
    if (reply.succeeded()) http_.send(probe, {.method = "DELETE"});
    probe_status_ = reply.status;
  }
  // S3 answers 404 where there is nothing to match.
  return probe_status_ == 412 || (probe_status_ == 404 && address_.is_s3());
}

bool RemoteFile::guard_against_other_writers() {
  conditions_.clear();
  if (exists_ && etag_.empty()) return false;
  const bool is_certain = has_conditional_writes();
  // The right to write may cover this one file and not the probe.
  if (is_certain || probe_status_ == 403) conditions_ = {condition_for(etag_)};
  return is_certain;
}

bool RemoteFile::upload(const File& file) {
  HttpRequest request{.method = "PUT", .headers = conditions_, .progress = settings_.on_progress};
  const bool is_large = address_.is_s3() && file.stamp().size > 2 * least_part_bytes;
  const std::string bytes = address_.is_s3() && !is_large ? file.contents() : "";
  request.bytes = bytes;
  request.file = address_.is_s3() ? nullptr : &file;
  const HttpReply reply =
      is_large ? upload_in_parts(file, conditions_) : http_.send(address_, request);
  if (!conditions_.empty() && (reply.is_conflict() || (exists_ && reply.is_absent()))) return false;
  if (!reply.succeeded()) throw_refusal("write", address_, reply);
  return true;
}

// libcurl signs a query as it stands, so it has to be sorted, and each name needs its "=".
HttpReply RemoteFile::upload_in_parts(const File& file, const std::vector<std::string>& headers) {
  HttpReply reply = http_.send(address_.extended("?uploads="), {.method = "POST"});
  if (!reply.succeeded()) return reply;
  const std::string id = "uploadId=" + percent_encoded(reply.element("UploadId"));
  const auto abandon = [&]() noexcept {
    try {
      Http(settings_.remote_timeout, 1).send(address_.extended("?" + id), {.method = "DELETE"});
    } catch (const Error&) {
      return;  // the parts stay out of sight until a rule of the bucket's removes them
    }
  };
  const std::uint64_t size = file.stamp().size;
  const std::uint64_t part_bytes = std::max(least_part_bytes, size / max_parts + 1);
  std::string parts;
  try {
    for (std::uint64_t offset = 0; offset < size && reply.succeeded(); offset += part_bytes) {
      const std::string number = std::to_string(offset / part_bytes + 1);
      const std::string bytes = file.read_at(offset, part_bytes);
      const auto progress = [&](std::uint64_t done, std::uint64_t /*total*/) {
        if (settings_.on_progress) settings_.on_progress(offset + done, size);
      };
      reply = http_.send(
          address_.extended(std::string("?partNumber=").append(number).append("&").append(id)),
          {.method = "PUT", .bytes = bytes, .progress = progress});
      parts.append("<Part><PartNumber>")
          .append(number)
          .append("</PartNumber><ETag>")
          .append(reply.etag)
          .append("</ETag></Part>");
    }
    if (reply.succeeded()) {
      const std::string list = "<CompleteMultipartUpload>" + parts + "</CompleteMultipartUpload>";
      reply = http_.send(address_.extended("?" + id),
                         {.method = "POST", .headers = headers, .bytes = list});
      // S3 says 200 before it starts to join the parts, and tells of a failure in the body.
      if (const std::string code = reply.element("Code"); reply.succeeded() && !code.empty())
        reply.status = code == "PreconditionFailed" ? 412 : 500;
    }
  } catch (const Error&) {
    abandon();
    throw;
  }
  if (!reply.succeeded()) abandon();
  return reply;
}

}  // namespace gcache::remote
