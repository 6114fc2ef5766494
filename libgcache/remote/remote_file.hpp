#pragma once

#include <optional>
#include <string>

#include "gcache/gcache.hpp"
#include "remote/http.hpp"

namespace gcache::remote {

class Absent : public Error {
 public:
  using Error::Error;
};

// A whole file at a URL. It changes in one step or not at all.
class RemoteFile {
 public:
  // `settings` must outlive it.
  RemoteFile(const std::string& url, const Settings& settings);

  [[nodiscard]] const std::string& name() const { return address_.shown; }

  // Into an empty file. `check_start` sees the first bytes, and may refuse the rest. Throws Absent.
  void download(const File& copy, const Sink& check_start);

  // After a download, even of an absent file: makes uploads hold only while the file stays as it
  // was then. False if that cannot be relied on with this server.
  bool guard_against_other_writers();

  // False if another writer has come between.
  bool upload(const File& file);

 private:
  bool has_conditional_writes();
  HttpReply upload_in_parts(const File& file, const std::vector<std::string>& headers);

  Address address_;
  const Settings& settings_;
  Http http_;
  bool exists_ = false;
  std::string etag_;
  std::optional<long> probe_status_;
  std::vector<std::string> conditions_;
};

}  // namespace gcache::remote
