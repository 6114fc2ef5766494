// The one way in which a run reads an entry from the store, a .jkt file or the remote, and adds one
// to them. It applies the keys of Trust and keeps secrets at home. Compiles come here through the
// Engine, and the items of frameworks through their Carrier.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cache/batch.hpp"
#include "cache/tier.hpp"
#include "cache/trust.hpp"

namespace gcache {

struct Found {
  Entry entry;
  Summary summary;
  Origin origin = Origin::unverified;
};

// Thrown by Tiers::get after it has told the storage to discard the entry.
struct DamagedEntry : Error {
  using Error::Error;
};

// Tiers is thread-safe. Its functions throw Error if a storage cannot be read or written.
class Tiers {
 public:
  // `remote` may be null. All three must outlive this object.
  Tiers(Store& store, Tier* remote, Trust& trust) : store_(store), remote_(remote), trust_(trust) {}

  [[nodiscard]] Store& store() const { return store_; }
  [[nodiscard]] bool has_remote() const { return remote_ != nullptr; }

  // Decides from an entry's head and its summary whether it is wanted.
  using Filter = std::function<bool(const Entry&, const Summary&)>;
  // Returns the entry if `storage` has it under `key` and `is_wanted` accepts it. Throws Untrusted
  // if it lacks a signature that is required, and DamagedEntry if it is corrupt.
  std::optional<Found> get(Storage& storage, const EntryId& id, const Digest& key,
                           const Filter& is_wanted) const;

  // Returns null if there is no remote, it is paused, or it must not be asked for `request`.
  [[nodiscard]] std::unique_ptr<TierConnection> connect(const Request& request) const;

  // Adds an entry to `batch`, or to the store at once. Both return its summary.
  static Summary put(const Entry& entry, Origin origin, Batch& batch);
  Summary put(const Entry& entry, Origin origin) const;  // NOLINT(*-nodiscard)

  // Returns whether an entry of this origin may leave the machine. If what leaves is signed, the
  // key has to stand behind it.
  [[nodiscard]] bool may_share(Origin origin) const {
    return origin != Origin::unverified || !trust_.signs();
  }
  // Returns whether the entry was sent. `remote` must have been asked for its key.
  bool upload(TierConnection& remote, const Entry& entry, Origin origin) const {
    return may_share(origin) && remote.upload(entry);
  }

 private:
  Store& store_;
  Tier* remote_;
  Trust& trust_;
};

}  // namespace gcache
