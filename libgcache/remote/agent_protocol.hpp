// The protocol between a compile and the agent, a background process that talks to the remote on
// the compile's behalf.
//
// A compile could talk to the remote itself, but loading libcurl takes longer than three cache
// hits, and a TLS handshake takes longer still. A program under `gcache run` must not have a second
// OpenSSL loaded into it. And a system call that hangs on a dead network file system can be
// abandoned only from another process. So the first compile starts an agent. Compiles with the same
// settings share it, and it exits when it has been idle for a while.
//
// A connection carries one call and its reply. Both are sent as frames, each a u32 size followed by
// that many bytes. For a write, the object follows the call in frames of its own.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/blob.hpp"
#include "base/sha256.hpp"
#include "base/units.hpp"
#include "cache/limits.hpp"

namespace gcache::remote {

// The environment variable that gives a new agent its identity, in hexadecimal. The identity is a
// digest of everything that its clients must have in common. The agent takes the address of the
// remote from GCACHE_REMOTE.
constexpr const char* agent_variable = "GCACHE_AGENT";
// The limit on the size of an object. It leaves room for the largest entry, even if that does not
// compress.
constexpr std::uint64_t max_object_bytes = limits::entry_bytes + 32 * mebibyte;
constexpr std::size_t max_frame_bytes = mebibyte;

// A request to read or write one object. It is the first frame of a connection.
struct Call {
  // The agent's whole identity. The name of the socket reveals only half of it, so a process with
  // other settings cannot make use of the agent's credentials.
  std::string identity;
  // The name of the object, in hexadecimal.
  std::string object;
  bool writes = false;
  // Makes a write conditional, as in ObjectStore::put: the object must have this version or, if the
  // version is empty, be absent.
  std::optional<std::string> if_version = {};
  // The size in bytes of the object that follows a write.
  std::uint64_t size = 0;

  [[nodiscard]] std::string encode() const;
  // Throws Corruption if `frame` is malformed, or announces more than max_object_bytes.
  static Call decode(std::string_view frame);
};

// The first byte of each frame of a reply. `data` carries a piece of the object, and `restart`
// discards the pieces sent so far. Each of the others ends the reply: `done` carries the
// version of an object that was read, `refused` means that the object is absent or that the
// condition of a write did not hold, and `failed` carries an error message. `busy` is like
// `failed`, with the number of seconds to wait before the message.
enum class Step : char { data, restart, done, refused, failed, busy };

// One end of a connection between a compile and the agent. It owns the socket. Not thread-safe.
class Channel {
 public:
  explicit Channel(File socket) : socket_(std::move(socket)) {}

  // Returns an unconnected, non-blocking Unix socket. Throws Error if none can be made.
  static File new_socket();
  // Returns the socket address of the agent with this identity. The address is in Linux's abstract
  // namespace, which needs no directory and leaves no file behind.
  static std::pair<sockaddr_un, socklen_t> address_of(const Digest& identity);
  // Returns whether the other end has our effective user id. Abstract sockets have no permissions,
  // so both ends have to check this.
  [[nodiscard]] bool peer_is_this_user() const;

  // Sets a deadline of `time` from now for all later transfers. Each MiB transferred extends it by
  // about a second. Without a deadline, transfers wait indefinitely.
  void set_timeout(std::chrono::milliseconds time);
  // send and receive transfer one frame, and send_object and receive_object a whole object. All
  // four throw Error on a timeout, and return false or std::nullopt if the other end has gone.
  // Receiving a frame of more than max_frame_bytes throws Corruption.
  bool send(std::string_view head, std::string_view rest = {});
  std::optional<std::string> receive();
  bool send_object(const Blob& bytes);
  std::optional<Blob> receive_object(std::uint64_t size);

 private:
  template <class Move>
  bool transfer(std::size_t size, short event, Move move);

  File socket_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
};

}  // namespace gcache::remote
