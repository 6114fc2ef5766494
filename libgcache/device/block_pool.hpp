// Tracks the device memory that a MemoryManager holds, and which freed blocks are safe to reuse.
//
// A block may be freed while queued work still uses it. Recording an event at each free would cost
// more than all the rest of the free, and by any later time the stream may have been destroyed. So
// a freed block only remembers its stream. That stream may reuse the block at once, since its work
// runs in order. Before another stream gets the block, the pool waits for the whole device, after
// which every freed block is idle.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "base/non_copyable.hpp"
#include "gcache/memory.hpp"

namespace gcache {

// Identifies a sequence of GPU work that runs in order. All values but these two stand for streams.
enum class Queue : std::uintptr_t {
  none = ~std::uintptr_t{0},  // an idle block, or a request that needs one
  any = ~std::uintptr_t{1},   // a block that work on any stream may be using
};

// Returns the stream's queue. CU_STREAM_PER_THREAD gives a different queue in each thread.
Queue queue_of(Stream stream);

// One allocation from the Allocator.
struct DeviceBlock {
  // A lazy block has been freed, and is kept for reuse. The other blocks hold a temporary or the
  // contents of a ManagedObject.
  enum class Use { lazy, temporary, object };

  DevicePointer pointer = 0;
  std::size_t capacity = 0;
  // The caller of BlockPool::take sets the remaining fields. `size` is the number of bytes that
  // were requested, before rounding up to `capacity`.
  Use use = Use::lazy;
  Queue queue = Queue::none;
  std::size_t size = 0;
  std::string label;
};

// Owns blocks of device memory, up to a budget in bytes, and keeps the freed ones for reuse. A
// pointer to a block is valid until the block is released to the allocator.
//
// The allocator must outlive the pool. The pool is not thread-safe; MemoryManager guards it with
// its mutex.
class BlockPool : NonCopyable {
 public:
  BlockPool(Allocator& allocator, std::size_t budget) : allocator_(allocator), budget_(budget) {}
  ~BlockPool();

  // Returns a lazy or new block of exactly `capacity` bytes that is safe to use on `queue`. It may
  // wait for the device, and release other lazy blocks to make room. Returns null if there is still
  // no room.
  DeviceBlock* take(std::size_t capacity, Queue queue);

  // Makes a taken block lazy. `queue` identifies the work that may still be using it.
  void put_back(DeviceBlock& block, Queue queue);

  // Returns a block to the allocator. It must be a taken block that no queued work uses.
  void release(const DeviceBlock& block);

  // Returns all lazy blocks to the allocator, after waiting for the device if any may be in use.
  void release_lazy();

  // Returns the block that starts at `pointer`, whether taken or lazy, or null if there is none.
  [[nodiscard]] DeviceBlock* find(DevicePointer pointer);

  [[nodiscard]] std::unordered_map<DevicePointer, DeviceBlock>& blocks() { return blocks_; }

  // Returns a report without the labels, the evictions and the host memory, which the pool does not
  // track.
  [[nodiscard]] MemoryReport totals() const;

 private:
  using Bins = std::map<std::pair<std::size_t, Queue>, std::vector<DeviceBlock*>>;

  DeviceBlock* reuse(std::size_t capacity, Queue queue);
  DeviceBlock* allocate(std::size_t capacity);
  [[nodiscard]] std::size_t lazy_count(std::size_t capacity) const;
  void settle();
  bool release_for(std::size_t capacity);

  Allocator& allocator_;
  std::size_t budget_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
  std::uint64_t allocations_ = 0;
  std::uint64_t reuses_ = 0;
  std::unordered_map<DevicePointer, DeviceBlock> blocks_;
  // The lazy blocks, by capacity and queue. Empty bins stay until the next settle(), so that a loop
  // of take() and put_back() makes no heap allocations.
  Bins lazy_;
};

}  // namespace gcache
