// The agent's program; agent_protocol.hpp says why there is one.
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/codec.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "remote/agent_protocol.hpp"
#include "remote/shelf.hpp"

namespace gcache::remote {
namespace {

constexpr int idle_milliseconds = 10'000;
// Then it ends even with calls that hang.
constexpr int max_idle_rounds = 30;

class Agent {
 public:
  explicit Agent(const Digest& identity) : identity_(identity) {
    try {
      shelf_ = Shelf::at(setting("GCACHE_REMOTE").value_or(""));
    } catch (const Error& error) {
      obstacle_ = error.what();
    }
  }

  [[noreturn]] void serve(const File& listener) {
    for (int idle_rounds = 0; idle_rounds == 0 || (calls_ > 0 && idle_rounds < max_idle_rounds);) {
      pollfd waited{listener.descriptor(), POLLIN, 0};
      idle_rounds = poll(&waited, 1, idle_milliseconds) == 0 ? idle_rounds + 1 : 0;
      const int connection = accept(listener.descriptor(), nullptr, nullptr);
      if (connection < 0) continue;
      idle_rounds = 0;
      ++calls_;
      std::thread([this, connection] {
        answer(Channel({connection, "a compile"}));
        --calls_;
      }).detach();
    }
    _exit(0);
  }

 private:
  static bool say(Channel& channel, Step step, std::string_view bytes = {}) {
    return channel.send(std::string(1, static_cast<char>(step)), bytes);
  }

  void answer(Channel channel) const {
    try {
      const auto frame = channel.peer_is_this_user() ? channel.receive() : std::nullopt;
      if (!frame) return;
      const Call call = Call::decode(*frame);
      if (call.proof != view(identity_) || !from_hex(call.object)) return;
      if (!shelf_) throw Error(obstacle_);
      if (call.writes) {
        say(channel,
            shelf_->put(call.object, call.bytes, call.if_tagged) ? Step::done : Step::refused);
        return;
      }
      const auto pass_on = [&](std::string_view piece) {
        if (!say(channel, Step::data, piece)) throw Error("the compile has stopped waiting");
      };
      const auto tag = shelf_->get(call.object, pass_on, [&] { say(channel, Step::restart); });
      say(channel, tag ? Step::done : Step::refused, tag.value_or(""));
    } catch (const std::exception& error) {
      say(channel, Step::failed, error.what());
    }
  }

  Digest identity_;
  std::unique_ptr<Shelf> shelf_;
  std::string obstacle_;
  std::atomic<int> calls_ = 0;
};

}  // namespace
}  // namespace gcache::remote

// Returns once an agent listens, be it this one or another that was quicker.
int main() try {
  using namespace gcache;
  using namespace gcache::remote;
  // A pipe of the build's that stayed open here would keep its reader waiting.
  closefrom(3);
  const auto identity =
      Decoder(from_hex(setting(agent_variable).value_or("")).value_or("")).array<sizeof(Digest)>();
  const File listener = Channel::new_socket();
  const auto [address, size] = Channel::address_of(identity);
  if (bind(listener.descriptor(), reinterpret_cast<const sockaddr*>(&address), size) != 0)
    return errno == EADDRINUSE ? 0 : 1;
  if (listen(listener.descriptor(), SOMAXCONN) != 0) return 1;
  if (const pid_t agent = fork(); agent != 0) return agent > 0 ? 0 : 1;
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  Agent agent(identity);
  if (chdir("/") != 0) return 1;
  agent.serve(listener);
} catch (const std::exception&) {
  return 1;
}
