#pragma once

#include <memory>

#include "cache/storage.hpp"

namespace gcache {

// One compile's connection to a remote. Unlike other kinds of Storage, it cannot be listed and is
// not thread-safe.
class TierConnection : public Storage {
 public:
  // Sends `entry` to the remote. find() must have been called with the entry's key first. Returns
  // false if the entry was not sent, as when it is private or the remote is read-only, and throws
  // Error if sending fails.
  virtual bool upload(const Entry& entry) = 0;
  // Sends a new version of an entry that is only a hint, and is never signed. Returns false if
  // another writer has changed it since find(); the caller should then read it again. A remote that
  // is read-only drops it. Throws Error if sending fails.
  virtual bool update(const Entry& entry) { return upload(entry), true; }
};

// The remote cache that the Engine asks after the store and the .jkt files. Implementations must be
// thread-safe.
class Tier {
 public:
  virtual ~Tier() = default;
  // Returns a connection, which must not outlive this object. Returns null while the remote is
  // paused after a failure.
  virtual std::unique_ptr<TierConnection> connect() = 0;
};

}  // namespace gcache
