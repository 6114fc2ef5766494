#pragma once

#include <memory>

#include "cache/collection.hpp"

namespace gcache {

// A remote, as one compile sees it. It cannot be listed. For one thread.
class TierVisit : public Collection {
 public:
  // After `find` for its key. False if it was not sent.
  virtual bool upload(const Entry& entry) = 0;
};

// What stands behind the store.
class Tier {
 public:
  virtual ~Tier() = default;
  // Null while it is paused after a failure.
  virtual std::unique_ptr<TierVisit> visit() = 0;
};

}  // namespace gcache
