#pragma once

#include "remote/agent_protocol.hpp"
#include "remote/object_store.hpp"

namespace gcache::remote {

// An ObjectStore that forwards each call to the agent (see agent_protocol.hpp), and starts the
// agent if none is running. Because the backend runs in another process, a call can be abandoned
// whatever the backend is doing. A call throws Error once it has taken `timeout`, plus about a
// second for each MiB transferred.
//
// Thread-safe: each call has a connection of its own.
class AgentClient : public ObjectStore {
 public:
  // `url` is the address of the remote. The agent is not contacted before the first call.
  AgentClient(std::string url, std::chrono::milliseconds timeout);

  std::optional<Version> get(const std::string& name, const Sink& sink,
                             const std::function<void()>& restart) override {
    return ask({"", name}, {}, sink, restart);
  }
  bool put(const std::string& name, const Blob& bytes,
           const std::optional<Version>& if_version) override {
    return ask({"", name, true, if_version, bytes.size()}, bytes, {}, [] {}).has_value();
  }

 private:
  // Sends `call`, followed by the object `sent`, and passes the data of the reply to `sink`.
  // Returns std::nullopt if the agent answers Step::refused.
  [[nodiscard]] std::optional<Version> ask(Call call, const Blob& sent, const Sink& sink,
                                           const std::function<void()>& restart) const;
  [[nodiscard]] Digest identity() const;

  std::string url_;
  std::chrono::milliseconds timeout_;
  Digest settings_;
};

}  // namespace gcache::remote
