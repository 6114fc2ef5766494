// The frameworks' caches during one `gcache run`, `gcache shell` or `gcache env`.
#pragma once

#include <optional>

#include "session/child.hpp"
#include "session/publisher.hpp"
#include "session/session.hpp"

namespace gcache {

// Returns whether any entry is an item of a framework. Throws Error if they cannot be listed.
bool has_items(Storage& storage);

// It does nothing if there is nothing to carry, or if the cache is off. Every other problem is one
// warning at most; no function throws Error.
class CarriedRun {
 public:
  // Restores the items. `file` and `uses_index` are as for Carrier::restore.
  CarriedRun(const frameworks::CarryOptions& options, std::vector<std::string> command,
             Settings settings, std::unique_ptr<jkt::Archive> file, bool uses_index,
             Printer warning);

  // Returns what the program needs in its environment.
  [[nodiscard]] Variables variables() const {
    return carrier_ ? carrier_->variables() : Variables();
  }

  // Starts publishing in the background. `save` is called from there, some time after new items.
  // Its session shows no progress. What it refers to must last until finish().
  void start(const std::function<void(Session&, const frameworks::CarryTotals&)>& save);

  // Publishes the remaining items. `status` is the program's, as waitpid gives it, or std::nullopt
  // if it is not known how the program ended.
  frameworks::CarryTotals finish(std::optional<int> status);

 private:
  Session session_;
  std::optional<frameworks::Carrier> carrier_;
  std::optional<Publisher> publisher_;
};

}  // namespace gcache
