#include "remote/agent_client.hpp"

#include <unistd.h>

#include <thread>

#include "base/codec.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "remote/schemes.hpp"

namespace gcache::remote {
namespace {

constexpr const char* agent_program = "remote-agent";
// One attempt is not enough: an idle agent can exit just as we connect, and a new one may not be
// listening yet.
constexpr int max_connections = 5;

std::optional<Channel> connect_to(const Digest& identity) {
  File socket = Channel::new_socket();
  const auto [address, size] = Channel::address_of(identity);
  if (connect(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), size) != 0)
    return std::nullopt;
  Channel channel(std::move(socket));
  if (!channel.peer_is_this_user()) throw Error("another user holds the socket of gcache's agent");
  return channel;
}

}  // namespace

AgentClient::AgentClient(std::string url, std::chrono::milliseconds timeout)
    : url_(std::move(url)), timeout_(timeout), settings_(digest_of_settings(url_)) {}

// Clients share an agent only if they have the same settings, user and group, see the same file
// system, and belong to the same installed version of gcache.
Digest AgentClient::identity() const {
  Encoder all;
  all.raw(view(settings_)).number(geteuid()).number(getegid());
  for (const char* path : {"/", "/proc/self/ns/mnt"})
    all.number(stamp_of(path).value_or(Stamp()).inode);
  all.number(
      static_cast<std::uint64_t>(stamp_of(find_helper(agent_program)).value_or(Stamp()).changed));
  return sha256(all.bytes());
}

std::optional<ObjectStore::Version> AgentClient::ask(Call call, const Blob& sent, const Sink& sink,
                                                     const std::function<void()>& restart) const {
  const Digest own = identity();
  call.identity = view(own);
  for (int attempt = 0; attempt < max_connections; ++attempt) {
    std::optional<Channel> channel = connect_to(own);
    if (!channel) {
      std::this_thread::sleep_for(attempt * std::chrono::milliseconds(5));
      const File nothing = File::open("/dev/null", O_RDWR);
      run_program(
          find_helper(agent_program), {}, {&nothing, &nothing, &nothing},
          {{agent_variable, to_hex(view(own))}, {"GCACHE_REMOTE", url_}, {"LD_PRELOAD", ""}});
      continue;
    }
    channel->set_timeout(timeout_);
    if (!channel->send(call.encode()) || !channel->send_object(sent)) continue;
    restart();
    for (std::optional<std::string> frame; (frame = channel->receive()) && !frame->empty();) {
      const auto step = static_cast<Step>(frame->front());
      const std::string_view rest = std::string_view(*frame).substr(1);
      if (step == Step::failed) throw Error(std::string(rest));
      if (Decoder in(rest); step == Step::busy) {
        const std::chrono::seconds wait(in.number());
        throw Busy(std::string(in.rest()), wait);
      }
      if (step == Step::refused) return std::nullopt;
      if (step == Step::done) return std::string(rest);
      step == Step::restart ? restart() : sink(rest);
    }
  }
  throw Error(find_helper(agent_program) + " does not start, or does not stay");
}

}  // namespace gcache::remote
