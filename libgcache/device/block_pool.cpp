#include "device/block_pool.hpp"

#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace gcache {
namespace {

// Waiting for the device stalls every stream. So prefer a new block until this many lazy blocks of
// the requested size have piled up.
constexpr std::size_t lazy_blocks_worth_a_wait = 4;

}  // namespace

Queue queue_of(Stream stream) {
  if (stream != CU_STREAM_PER_THREAD) return Queue{reinterpret_cast<std::uintptr_t>(stream)};
  // This one handle means a different stream in each thread, so give each thread its own number. No
  // real handle is an odd number above 1.
  static std::atomic<std::uintptr_t> threads = 0;
  thread_local const Queue own{2 * ++threads + 1};
  return own;
}

BlockPool::~BlockPool() {
  try {
    if (!blocks_.empty()) allocator_.wait();
  } catch (const Error&) {
    // A device that has failed runs no more work, so the blocks are safe to release.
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

// Waits for the device if needed, so that every lazy block is idle. It also drops the empty bins.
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

// Releases lazy blocks to make room for `capacity` bytes, and returns whether it released any.
// settle() must have been called first. A failed allocation can take milliseconds, so this releases
// the full amount before the next attempt: the smallest block that is large enough, or else the
// largest blocks.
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
