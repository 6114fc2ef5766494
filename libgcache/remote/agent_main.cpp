// The main program of the agent. agent_protocol.hpp explains why there is an agent.
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/codec.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "remote/agent_protocol.hpp"
#include "remote/schemes.hpp"

namespace gcache::remote {
namespace {

// Each client enforces its own timeout, so this one expires long after the compile has given up.
constexpr std::chrono::seconds agents_timeout{60};
constexpr int agents_attempts = 2;
constexpr int idle_milliseconds = 10'000;
// After this many idle periods in a row, the agent exits even if some calls are still hanging.
constexpr int max_idle_rounds = 30;

class Agent {
 public:
  explicit Agent(const Digest& identity) : identity_(identity) {
    try {
      store_ = open_store(get_env("GCACHE_REMOTE").value_or(""), {agents_timeout, agents_attempts});
    } catch (const std::exception& error) {
      problem_ = error.what();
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
      const auto work = [this, connection] {
        answer(Channel({connection, "a compile"}));
        --calls_;
      };
      try {
        std::thread(work).detach();
      } catch (const std::system_error&) {
        work();
      }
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
      if (call.identity != view(identity_) || call.object.empty() || !from_hex(call.object)) return;
      const std::optional<Blob> bytes = channel.receive_object(call.size);
      if (!bytes) return;
      if (!store_) throw Error(problem_);
      if (call.writes) {
        say(channel,
            store_->put(call.object, *bytes, call.if_version) ? Step::done : Step::refused);
        return;
      }
      const auto pass_on = [&](std::string_view piece) {
        if (!say(channel, Step::data, piece)) throw Error("the compile has stopped waiting");
      };
      const auto tag = store_->get(call.object, pass_on, [&] { say(channel, Step::restart); });
      say(channel, tag ? Step::done : Step::refused, tag.value_or(""));
    } catch (const Busy& busy) {
      const auto seconds = static_cast<std::uint64_t>(busy.retry_after.count());
      say(channel, Step::busy, Encoder().number(seconds).raw(busy.what()).bytes());
    } catch (const std::exception& error) {
      say(channel, Step::failed, error.what());
    }
  }

  Digest identity_;
  std::unique_ptr<ObjectStore> store_;
  std::string problem_;
  std::atomic<int> calls_ = 0;
};

}  // namespace
}  // namespace gcache::remote

// Exits as soon as an agent is listening, either our forked child or another agent that bound the
// socket first.
int main() try {
  using namespace gcache;
  using namespace gcache::remote;
  // Close inherited descriptors. If the agent kept one of the build's pipes open, the reader of
  // that pipe would go on waiting for the end of the file.
  close_descriptors_from(3);
  const auto identity =
      Decoder(from_hex(get_env(agent_variable).value_or("")).value_or("")).array<sizeof(Digest)>();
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
