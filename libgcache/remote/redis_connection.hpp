// One connection to a Redis server. hiredis speaks the protocol. libcurl carries the bytes, because
// Debian 12's hiredis has no TLS, and so that certificates are checked as for any other remote.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/curl.hpp"

namespace gcache::remote {

// Whether gcache was built with hiredis's header. If not, no connection can be made.
extern const bool can_speak_redis;

constexpr std::size_t max_redis_value_bytes = std::size_t{512} << 20;

struct RedisReply {
  // An array has an empty text. A null reply has none.
  std::optional<std::string> text;
  bool is_error = false;
};

// Its functions throw Error if the connection fails, or makes no progress for `timeout`. It is then
// of no further use. Not thread-safe.
class RedisConnection {
 public:
  // `shown` names the server in messages.
  RedisConnection(const UrlParts& url, std::string shown, const Certificates& certificates,
                  std::chrono::milliseconds timeout);

  RedisReply call(const std::vector<std::string_view>& words);

 private:
  void send_all(std::string_view bytes);
  std::size_t receive(std::vector<char>& buffer);
  void wait_for(short events);
  void check(CURLcode result) const;

  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
  std::string shown_;
  std::chrono::milliseconds timeout_;
};

}  // namespace gcache::remote
