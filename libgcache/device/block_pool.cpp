#include "device/block_pool.hpp"

#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace gcache {
namespace {

// A wait stalls every stream, so a new block is better until this many of one size lie unused.
constexpr std::size_t lazy_blocks_worth_a_wait = 4;

}  // namespace

Queue queue_of(Stream stream) {
  if (stream != CU_STREAM_PER_THREAD) return Queue{reinterpret_cast<std::uintptr_t>(stream)};
  // One handle for a stream in each thread. No real handle is an odd number above 1.
  static std::atomic<std::uintptr_t> threads = 0;
  thread_local const Queue own{2 * ++threads + 1};
  return own;
}

BlockPool::~BlockPool() {
  try {
    if (!blocks_.empty()) allocator_.wait();
  } catch (const Error&) {
    // A device that has failed runs nothing more.
  }
  for (const auto& [pointer, block] : blocks_) allocator_.release(pointer, block.capacity);
}

DeviceBlock* BlockPool::take(std::size_t capacity, Queue queue) {
  if (DeviceBlock* block = reuse(capacity, queue)) return block;
  if (DeviceBlock* block = reuse(capacity, Queue::none)) return block;
  if (lazy_count(capacity) < lazy_blocks_worth_a_wait) {
    if (DeviceBlock* block = allocate(capacity)) return block;
  }
  settle();
  if (DeviceBlock* block = reuse(capacity, Queue::none)) return block;
  while (release_for(capacity)) {
    if (DeviceBlock* block = allocate(capacity)) return block;
  }
  return nullptr;
}

void BlockPool::put_back(DeviceBlock& block, Queue queue) {
  lazy_[{block.capacity, queue}].push_back(&block);
  block.use = DeviceBlock::Use::lazy;
}

void BlockPool::release(const DeviceBlock& block) {
  const DevicePointer pointer = block.pointer;
  allocator_.release(pointer, block.capacity);
  held_ -= block.capacity;
  blocks_.erase(pointer);
}

void BlockPool::release_lazy() {
  settle();
  release_for(held_);
}

DeviceBlock* BlockPool::find(DevicePointer pointer) {
  const auto found = blocks_.find(pointer);
  return found == blocks_.end() ? nullptr : &found->second;
}

MemoryReport BlockPool::totals() const {
  MemoryReport report;
  report.budget = budget_;
  report.device_bytes = held_;
  report.peak_device_bytes = peak_;
  report.allocations = allocations_;
  report.reuses = reuses_;
  for (const auto& [bin, blocks] : lazy_) report.lazy_bytes += bin.first * blocks.size();
  return report;
}

DeviceBlock* BlockPool::reuse(std::size_t capacity, Queue queue) {
  const auto bin = lazy_.find({capacity, queue});
  if (bin == lazy_.end() || bin->second.empty()) return nullptr;
  DeviceBlock* block = bin->second.back();
  bin->second.pop_back();
  ++reuses_;
  return block;
}

DeviceBlock* BlockPool::allocate(std::size_t capacity) {
  const DevicePointer pointer = capacity <= budget_ - held_ ? allocator_.allocate(capacity) : 0;
  if (pointer == 0) return nullptr;
  held_ += capacity;
  peak_ = std::max(peak_, held_);
  ++allocations_;
  DeviceBlock& block = blocks_[pointer];
  block.pointer = pointer;
  block.capacity = capacity;
  return &block;
}

std::size_t BlockPool::lazy_count(std::size_t capacity) const {
  std::size_t count = 0;
  for (auto bin = lazy_.lower_bound({capacity, Queue{}});
       bin != lazy_.end() && bin->first.first == capacity; ++bin) {
    count += bin->second.size();
  }
  return count;
}

// Leaves every lazy block idle, and no bin empty.
void BlockPool::settle() {
  Bins idle;
  bool in_use = false;
  for (const auto& [bin, blocks] : lazy_) {
    for (DeviceBlock* block : blocks) idle[{bin.first, Queue::none}].push_back(block);
    in_use = in_use || (!blocks.empty() && bin.second != Queue::none);
  }
  if (in_use) allocator_.wait();
  lazy_ = std::move(idle);
}

// After settle. An allocation that fails can take milliseconds, so this releases as much as is
// wanted before the next try: the smallest block that is large enough, or else the largest ones.
bool BlockPool::release_for(std::size_t capacity) {
  std::size_t released = 0;
  while (released < capacity && !lazy_.empty()) {
    auto bin = lazy_.lower_bound({capacity - released, Queue::none});
    if (bin == lazy_.end()) --bin;
    released += bin->first.first;
    release(*bin->second.back());
    bin->second.pop_back();
    if (bin->second.empty()) lazy_.erase(bin);
  }
  return released > 0;
}

}  // namespace gcache
