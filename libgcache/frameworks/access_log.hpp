// The side of the access log that belongs to `gcache run`; see access_format.hpp.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/non_copyable.hpp"
#include "frameworks/access_format.hpp"

namespace gcache::frameworks {

class AccessLog : NonCopyable {
 public:
  // Throws Error if the log cannot be made.
  AccessLog();
  ~AccessLog();

  // Returns the value of access_log_variable.
  [[nodiscard]] std::string path() const { return file_.path_for_others(); }
  [[nodiscard]] AccessHead& head() const { return *head_; }

  // Passes the records that are new since the last call to `visit`, and frees their memory. If this
  // process runs under another `gcache run`, that one gets them too. Not thread-safe.
  void read(const std::function<void(const FileRecord&, std::string_view)>& visit);

 private:
  File file_;
  File outer_;
  AccessHead* head_ = nullptr;
  std::uint64_t read_bytes_ = sizeof(AccessHead);
};

}  // namespace gcache::frameworks
