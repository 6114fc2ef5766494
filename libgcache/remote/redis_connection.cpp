#include "remote/redis_connection.hpp"

#include <poll.h>

#include "base/errors.hpp"
#include "remote/libraries.hpp"

#if __has_include(<hiredis/hiredis.h>)
#include <hiredis/hiredis.h>
#endif

namespace gcache::remote {

RedisConnection::RedisConnection(const UrlParts& url, std::string shown,
                                 const Certificates& certificates,
                                 std::chrono::milliseconds timeout)
    : handle_(CURL_FUNCTION(curl_easy_init)(), CURL_FUNCTION(curl_easy_cleanup)),
      shown_(std::move(shown)),
      timeout_(timeout) {
  const auto set = [&](CURLoption option, auto value) {
    check(CURL_FUNCTION(curl_easy_setopt)(handle_.get(), option, value));
  };
  // libcurl sends nothing of HTTP. The scheme only tells it whether to use TLS.
  const std::string address = (url.scheme == "rediss" ? "https://" : "http://") + url.host + ":" +
                              (url.port.empty() ? "6379" : url.port);
  set(CURLOPT_URL, address.c_str());
  set(CURLOPT_CONNECT_ONLY, 1L);
  set(CURLOPT_SSL_ENABLE_ALPN, 0L);
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(timeout.count()));
  trust(handle_.get(), certificates);
  check(CURL_FUNCTION(curl_easy_perform)(handle_.get()));
}

void RedisConnection::check(CURLcode result) const {
  if (result != CURLE_OK) throw Error(describe_failure(shown_, result));
}

void RedisConnection::wait_for(short events) {
  pollfd waited{-1, events, 0};
  check(CURL_FUNCTION(curl_easy_getinfo)(handle_.get(), CURLINFO_ACTIVESOCKET, &waited.fd));
  if (waited.fd < 0) check(CURLE_RECV_ERROR);
  if (poll(&waited, 1, static_cast<int>(timeout_.count())) == 0) check(CURLE_OPERATION_TIMEDOUT);
}

void RedisConnection::send_all(std::string_view bytes) {
  while (!bytes.empty()) {
    std::size_t sent = 0;
    const CURLcode result =
        CURL_FUNCTION(curl_easy_send)(handle_.get(), bytes.data(), bytes.size(), &sent);
    result == CURLE_AGAIN ? wait_for(POLLOUT) : check(result);
    bytes.remove_prefix(sent);
  }
}

std::size_t RedisConnection::receive(std::vector<char>& buffer) {
  for (std::size_t size = 0;; wait_for(POLLIN)) {
    const CURLcode result =
        CURL_FUNCTION(curl_easy_recv)(handle_.get(), buffer.data(), buffer.size(), &size);
    if (result == CURLE_AGAIN) continue;
    if (result != CURLE_OK || size == 0) {
      throw Error(describe_failure(shown_, result == CURLE_OK ? CURLE_GOT_NOTHING : result) +
                  (shown_.starts_with("redis:") ? "; a server with TLS needs rediss://" : ""));
    }
    return size;
  }
}

#ifdef HIREDIS_SONAME
#define TEXT_OF(version) #version
#define HIREDIS_FILE(version) "libhiredis.so." TEXT_OF(version)
#define HIREDIS(name) reinterpret_cast<decltype(&(name))>(dlsym(hiredis, #name))

const bool can_speak_redis = true;

RedisReply RedisConnection::call(const std::vector<std::string_view>& words) {
  static void* const hiredis =
      load_library(HIREDIS_FILE(HIREDIS_SONAME), "Redis needs", "libhiredis");
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const auto size = HIREDIS(redisFormatCommandArgv)(&formatted, static_cast<int>(words.size()),
                                                    starts.data(), sizes.data());
  const std::unique_ptr<char, void (*)(char*)> command(formatted, HIREDIS(redisFreeCommand));
  const std::unique_ptr<redisReader, void (*)(redisReader*)> reader(HIREDIS(redisReaderCreate)(),
                                                                    HIREDIS(redisReaderFree));
  if (size < 0 || !reader) throw std::bad_alloc();
  send_all({formatted, static_cast<std::size_t>(size)});

  void* parsed = nullptr;
  std::vector<char> buffer(64 << 10);
  for (std::size_t total = 0; parsed == nullptr;) {
    const std::size_t received = receive(buffer);
    total += received;
    if (total > max_redis_value_bytes + buffer.size() ||
        HIREDIS(redisReaderFeed)(reader.get(), buffer.data(), received) != REDIS_OK ||
        HIREDIS(redisReaderGetReply)(reader.get(), &parsed) != REDIS_OK)
      throw Error(shown_ + " does not answer as Redis does; check the port, and rediss:// for TLS");
  }
  const std::unique_ptr<void, void (*)(void*)> owner(parsed, HIREDIS(freeReplyObject));
  const auto& reply = *static_cast<const redisReply*>(parsed);
  if (reply.type == REDIS_REPLY_NIL) return {};
  return {reply.str != nullptr ? std::string(reply.str, reply.len) : "",
          reply.type == REDIS_REPLY_ERROR};
}
#else
const bool can_speak_redis = false;
RedisReply RedisConnection::call(const std::vector<std::string_view>&) { return {}; }
#endif

}  // namespace gcache::remote
