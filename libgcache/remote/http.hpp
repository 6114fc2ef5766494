// HTTP and S3 through libcurl, which is loaded on first use: that takes longer than three hits.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "remote/address.hpp"

namespace gcache::remote {

struct HttpRequest {
  const char* method = "GET";
  std::vector<std::string> headers = {};
  // The body is one of these. For S3 it is the first.
  std::string_view bytes = {};
  const File* file = nullptr;
  // Gets the body of a success, and may throw. `restart` comes before each attempt.
  Sink sink = {};
  std::function<void()> restart = {};
  std::function<void(std::uint64_t done, std::uint64_t total)> progress = {};
};

struct HttpReply {
  long status = 0;
  // Empty unless it can serve in a condition.
  std::string etag;
  // The start of a body that no sink took.
  std::string text;

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
  // What an element of S3's XML holds.
  [[nodiscard]] std::string element(const std::string& name) const;
  [[nodiscard]] bool is_absent() const {
    return (status == 404 || status == 410) && element("Code") != "NoSuchBucket";
  }
  // A condition did not hold, or another writer came between.
  [[nodiscard]] bool is_conflict() const {
    return status == 412 || (status == 409 && element("Code") == "ConditionalRequestConflict");
  }
};

// Keeps its connections open. For one thread at a time.
class Http {
 public:
  // An attempt fails after `patience` without progress.
  Http(std::chrono::milliseconds patience, int attempts);

  // Tries again after what may pass. Throws if there is no answer.
  HttpReply send(const Address& address, const HttpRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
  std::chrono::milliseconds patience_;
  int attempts_;
};

// With the way out. `action` is "read" or "write".
[[noreturn]] void throw_refusal(const char* action, const Address& address, const HttpReply& reply);

// The header that lets a write through only if the object is still that one, or with no tag absent.
std::string condition_for(const std::string& etag);

}  // namespace gcache::remote
