// The blocks that a MemoryManager holds, and which of the freed ones are safe to use again.
//
// Recording an event at each free would take longer than all the rest of it, and recording one
// later could meet a stream that is gone. So a freed block only remembers its stream. That stream
// may have it again at once, as its work runs in order. For any other the device is waited for,
// after which every freed block is idle.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "gcache/memory.hpp"

namespace gcache {

// Names a sequence of work that runs in order.
enum class Queue : std::uintptr_t {
  none = ~std::uintptr_t{0},  // an idle block, or a request that needs one
  any = ~std::uintptr_t{1},   // a block that work on any stream may be using
};
Queue queue_of(Stream stream);

struct DeviceBlock {
  enum class Use { lazy, temporary, object };

  DevicePointer pointer = 0;
  std::size_t capacity = 0;
  // The rest is for whoever took the block.
  Use use = Use::lazy;
  Queue queue = Queue::none;
  std::size_t size = 0;
  std::string label;
};

class BlockPool {
 public:
  BlockPool(Allocator& allocator, std::size_t budget) : allocator_(allocator), budget_(budget) {}
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  // A lazy block or a new one, releasing lazy blocks as needed. Null if that makes no room.
  DeviceBlock* take(std::size_t capacity, Queue queue);
  void put_back(DeviceBlock& block, Queue queue);
  // The block must be taken, and idle.
  void release(const DeviceBlock& block);
  void release_lazy();

  [[nodiscard]] DeviceBlock* find(DevicePointer pointer);
  [[nodiscard]] std::unordered_map<DevicePointer, DeviceBlock>& blocks() { return blocks_; }
  // All figures but the labels and the evictions.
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
  // Empty bins stay until the next settle, so that a loop of take and put_back allocates nothing.
  Bins lazy_;
};

}  // namespace gcache
