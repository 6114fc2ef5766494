#include "remote/agent_client.hpp"

#include <unistd.h>

#include <thread>

#include "base/codec.hpp"
#include "base/environment.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "remote/address.hpp"

namespace gcache::remote {
namespace {

constexpr const char* agent_program = "remote-agent";
// An agent can end just as it is called, and another can be about to listen.
constexpr int max_connections = 5;

Digest digest_of_settings(const std::string& place) {
  Encoder all;
  all.text(place);
  for (const char* name : server_variables) all.text(setting(name).value_or(""));
  return sha256(all.bytes());
}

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

AgentClient::AgentClient(std::string place, std::chrono::milliseconds timeout)
    : place_(std::move(place)), timeout_(timeout), settings_(digest_of_settings(place_)) {}

// An agent serves those who see the same files as it does, and have its own version.
Digest AgentClient::identity() const {
  Encoder all;
  all.raw(view(settings_)).number(geteuid()).number(getegid());
  for (const char* path : {"/", "/proc/self/ns/mnt"})
    all.number(stamp_of(path).value_or(Stamp()).inode);
  all.number(
      static_cast<std::uint64_t>(stamp_of(find_helper(agent_program)).value_or(Stamp()).changed));
  return sha256(all.bytes());
}

std::optional<AgentClient::Object> AgentClient::ask(Call call) const {
  const Digest own = identity();
  call.proof = view(own);
  for (int attempt = 0; attempt < max_connections; ++attempt) {
    std::optional<Channel> channel = connect_to(own);
    if (!channel) {
      std::this_thread::sleep_for(attempt * std::chrono::milliseconds(5));
      const File nothing = File::open("/dev/null", O_RDWR);
      run_program(
          find_helper(agent_program), {}, {&nothing, &nothing, &nothing},
          {{agent_variable, to_hex(view(own))}, {"GCACHE_REMOTE", place_}, {"LD_PRELOAD", ""}});
      continue;
    }
    channel->limit(timeout_);
    if (!channel->send(call.encode(), call.bytes)) continue;
    std::string bytes;
    for (std::optional<std::string> frame; (frame = channel->receive()) && !frame->empty();) {
      const auto step = static_cast<Step>(frame->front());
      const std::string_view rest = std::string_view(*frame).substr(1);
      if (step == Step::failed) throw Error(std::string(rest));
      if (step == Step::refused) return std::nullopt;
      if (step == Step::done) return Object{std::move(bytes), std::string(rest)};
      if (step == Step::restart) bytes.clear();
      if (bytes.append(rest).size() > max_object_bytes)
        throw Error("it sends an object of over " + format_size(max_object_bytes));
    }
  }
  throw Error(find_helper(agent_program) + " does not start, or does not stay");
}

std::optional<AgentClient::Object> AgentClient::get(const std::string& name) const {
  return ask({"", name});
}

bool AgentClient::put(const std::string& name, std::string_view bytes,
                      const std::optional<std::string>& if_tagged) const {
  return ask({"", name, true, if_tagged, bytes}).has_value();
}

}  // namespace gcache::remote
