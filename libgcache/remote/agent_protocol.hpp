// What passes between a compile and the agent that talks to the remote for it.
//
// A compile could do that itself, but loading libcurl takes longer than three hits, a TLS handshake
// longer still, and a program under `gcache run` must not get another OpenSSL. Nor can a call on a
// dead network file system be given up, other than from outside. So the first compile starts an
// agent, which those with the same settings share, and which ends when it has been idle a while.
//
// A connection carries one call and its answer, in frames of a u32 size and that many bytes.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/sha256.hpp"
#include "base/units.hpp"

namespace gcache::remote {

// Gives the agent its identity, in hexadecimal. Its remote is in GCACHE_REMOTE.
constexpr const char* agent_variable = "GCACHE_AGENT";
constexpr std::uint64_t max_object_bytes = 256 * mebibyte;

struct Call {
  // All of the identity. The socket's name shows only half, so nobody else can use the credentials.
  std::string proof;
  // In hexadecimal.
  std::string object;
  bool writes = false;
  // Of a write: only if the object has this tag, or with an empty one is absent.
  std::optional<std::string> if_tagged = {};
  std::string_view bytes = {};

  [[nodiscard]] std::string encode() const;
  static Call decode(std::string_view frame);
};

// The first byte of each frame of an answer. The last three end it: `done` has the object's tag.
enum class Step : char { data, restart, done, refused, failed };

class Channel {
 public:
  explicit Channel(File socket) : socket_(std::move(socket)) {}

  static File new_socket();
  // In Linux's abstract namespace, which needs no folder and leaves nothing behind.
  static std::pair<sockaddr_un, socklen_t> address_of(const Digest& identity);
  [[nodiscard]] bool peer_is_this_user() const;

  // From now on it waits only this long, and a second for each MiB that passes.
  void limit(std::chrono::milliseconds time);
  // These throw on a time-out. The other end may be gone: then they give false or nothing.
  bool send(std::string_view head, std::string_view rest = {});
  std::optional<std::string> receive();

 private:
  template <class Move>
  bool transfer(std::size_t size, short event, Move move);

  File socket_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
};

}  // namespace gcache::remote
