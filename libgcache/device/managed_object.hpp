#pragma once

#include <utility>

#include "device/block_pool.hpp"

namespace gcache {

struct ReleaseHost {
  Allocator* allocator = nullptr;
  void operator()(void* memory) const { allocator->release_host(memory); }
};

using HostMemory = std::unique_ptr<void, ReleaseHost>;

struct ManagedObject {
  std::size_t size = 0;
  std::string label;
  // Null while the contents are zeros or on the device alone. Once made it stays, as pinning
  // memory takes far longer than copying into it.
  HostMemory host;
  DeviceBlock* block = nullptr;
  bool dirty = false;
  unsigned locks = 0;
  std::uint64_t uses = 0;
  std::uint64_t last_use = 0;
  std::uint64_t evictions = 0;
};

// The lowest goes first.
inline std::pair<std::uint64_t, std::uint64_t> eviction_rank(const ManagedObject& object,
                                                             EvictionPolicy policy) {
  switch (policy) {
    case EvictionPolicy::lfu:
      return {object.uses, object.last_use};
    case EvictionPolicy::mru:
      return {0, ~object.last_use};
    case EvictionPolicy::fewest_evictions:
      return {object.evictions, object.last_use};
    case EvictionPolicy::lru:
      break;
  }
  return {0, object.last_use};
}

}  // namespace gcache
