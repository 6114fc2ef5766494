#pragma once

#include <mutex>
#include <string>

#include "cache/ledger.hpp"
#include "cache/tier.hpp"
#include "cache/trust.hpp"
#include "gcache/gcache.hpp"
#include "remote/agent_client.hpp"

namespace gcache::remote {

// The entries at Settings::remote; gcache-jkt(5) has their layout. How it has failed is kept in the
// ledger, so that the compiles of a build, each a process, pay one time-out and give one warning.
class RemoteTier : public Tier {
 public:
  RemoteTier(const Settings& settings, Ledger& ledger, Trust& trust);

  std::unique_ptr<TierVisit> visit() override;
  [[nodiscard]] bool is_paused();

 private:
  class Visit;
  using Deadline = std::uint64_t RemoteHealth::*;

  bool is_before(Deadline which);
  // Returns whether the one before had passed.
  bool put_off(Deadline which, std::chrono::seconds by);

  std::string name_;
  bool is_read_only_;
  AgentClient agent_;
  Ledger& ledger_;
  Trust& trust_;
  std::mutex mutex_;
  // For a store that cannot be written.
  RemoteHealth own_health_;
};

}  // namespace gcache::remote
