#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "remote/agent_protocol.hpp"

namespace gcache::remote {

// A remote's objects, through the agent, which it starts if need be. Every call throws when the
// time-out is over. Safe to use from many threads.
class AgentClient {
 public:
  AgentClient(std::string place, std::chrono::milliseconds timeout);

  struct Object {
    std::string bytes;
    std::string tag;
  };
  [[nodiscard]] std::optional<Object> get(const std::string& name) const;
  // False if the condition does not hold.
  [[nodiscard]] bool put(const std::string& name, std::string_view bytes,
                         const std::optional<std::string>& if_tagged) const;

  [[nodiscard]] std::chrono::milliseconds timeout() const { return timeout_; }
  // Of the place and all that decides how it is reached.
  [[nodiscard]] const Digest& settings_digest() const { return settings_; }

 private:
  [[nodiscard]] std::optional<Object> ask(Call call) const;
  [[nodiscard]] Digest identity() const;

  std::string place_;
  std::chrono::milliseconds timeout_;
  Digest settings_;
};

}  // namespace gcache::remote
