// MemoryManager's record of an object, which is data that it may evict from the device to the host.
#pragma once

#include <utility>

#include "device/block_pool.hpp"

namespace gcache {

struct ReleaseHost {
  Allocator* allocator = nullptr;
  void operator()(void* memory) const { allocator->release_host(memory); }
};

// Owns memory from Allocator::allocate_host. The allocator must outlive it.
using HostMemory = std::unique_ptr<void, ReleaseHost>;

struct ManagedObject {
  std::size_t size = 0;
  std::string label;
  // The copy on the host. It is null while the contents are all zeros or exist only on the device.
  // Once allocated it is kept, because pinning memory takes far longer than copying into it.
  HostMemory host;
  // The block on the device, which the BlockPool owns. It is null while the object is not there.
  DeviceBlock* block = nullptr;
  // Whether the device has changes that must be copied to the host before an eviction.
  bool dirty = false;
  unsigned locks = 0;
  std::uint64_t uses = 0;
  // The manager's count of all uses, as of this object's latest one.
  std::uint64_t last_use = 0;
  std::uint64_t evictions = 0;
};

// Returns the object's rank under `policy`. The object with the lowest rank is evicted first.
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
