#include "remote/remote_file.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "remote/url.hpp"

namespace gcache::remote {
namespace {

constexpr int attempts = 4;
// A transfer that the user asked for is worth a longer wait than a lookup during a compile.
constexpr int timeout_factor = 10;
constexpr std::chrono::minutes max_retry_after{1};
constexpr std::size_t checked_start_bytes = 64;

}  // namespace

RemoteFile::RemoteFile(const std::string& url, const Settings& settings, Timeout timeout)
    : RemoteFile(
          open_store(url, {timeout.value_or(timeout_factor * settings.remote_timeout), attempts,
                           timeout.has_value(), settings.on_progress, max_retry_after}),
          printable(without_secrets(url))) {
  if (name_.ends_with('/') || std::ranges::count(name_, '/') < 3)
    throw_usage(name_ + " names no file; end it in one, such as /ci.jkt");
}

void RemoteFile::download(const File& copy, const Sink& check_start) {
  std::uint64_t size = 0;
  const auto take = [&](std::string_view piece) {
    copy.write_at(size, piece);
    const bool was_short = size < checked_start_bytes;
    size += piece.size();
    if (was_short && size >= checked_start_bytes) check_start(copy.read_at(0, checked_start_bytes));
  };
  downloaded_ = store_->get("", take, [&] { copy.truncate(size = 0); });
  if (!downloaded_) throw Absent("cannot read " + name_ + ": there is no such file");
}

bool RemoteFile::guard_against_other_writers() {
  if_version_.reset();
  if (downloaded_ == "") return false;
  if (!conditions_) conditions_ = store_->conditions();
  if (conditions_ != ObjectStore::Conditions::ignored) if_version_ = downloaded_.value_or("");
  return conditions_ == ObjectStore::Conditions::enforced;
}

bool RemoteFile::upload(const File& file) {
  return store_->put("", Blob::of_file(File::duplicate(file.descriptor(), file.name())),
                     if_version_);
}

}  // namespace gcache::remote
