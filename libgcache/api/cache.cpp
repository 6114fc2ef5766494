// The store as a whole: its switch, its counters, emptying it.
#include "api/state.hpp"
#include "cache/batch.hpp"
#include "remote/address.hpp"

namespace gcache {

Cache::Cache(Settings settings) : state_(std::make_unique<State>(std::move(settings))) {}
Cache::Cache(Cache&& other) noexcept = default;
Cache& Cache::operator=(Cache&& other) noexcept = default;
Cache::~Cache() = default;

void Cache::enable() { state_->store().set_enabled(true); }

void Cache::disable() { state_->store().set_enabled(false); }

bool Cache::enabled() { return state_->store().enabled() && !state_->settings().disabled; }

Status Cache::status() {
  Store& store = state_->store();
  Status status = store.ledger().counters();
  status.enabled = enabled();
  status.folder = state_->settings().folder;
  status.remote = remote::shown_remote(state_->settings().remote);
  status.remote_paused = state_->tier() != nullptr && state_->tier()->is_paused();
  status.max_bytes = store.max_bytes();
  for (const StoredEntry& entry : store.scan()) {
    ++status.entries;
    status.bytes += entry.bytes;
  }
  return status;
}

void Cache::zero_counters() { state_->store().ledger().zero(); }

std::vector<Decision> Cache::why(std::size_t count) {
  return state_->store().ledger().history(count);
}

Tally Cache::flush() {
  Store& store = state_->store();
  const Tally removed = store.remove(store.scan());
  clear_abandoned_batches(store);
  return removed;
}

}  // namespace gcache
