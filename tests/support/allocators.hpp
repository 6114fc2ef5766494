// The memory suites run once for each allocator, which GCACHE_TEST_ALLOCATOR names.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "base/environment.hpp"
#include "gcache/memory.hpp"

namespace gcache::test {

inline std::string allocator_name() { return get_env("GCACHE_TEST_ALLOCATOR").value_or("host"); }
inline bool on_gpu() { return allocator_name().starts_with("gpu"); }
inline bool in_arena() { return allocator_name().ends_with("arena"); }

inline std::unique_ptr<Allocator> plain_allocator() {
  return on_gpu() ? cuda_allocator() : host_allocator();
}

// What a manager has asked of its allocator, and the faults to meet it with.
struct AllocatorLog {
  std::map<DevicePointer, std::size_t> blocks;
  std::size_t host_blocks = 0;
  std::size_t waits = 0;
  std::size_t refusals = 0;
  std::size_t copies_to_host = 0;
  std::size_t bad_calls = 0;

  std::size_t device_size = SIZE_MAX;
  bool host_is_full = false;
  bool copies_fail = false;

  [[nodiscard]] std::size_t bytes() const {
    std::size_t total = 0;
    for (const auto& [start, size] : blocks) total += size;
    return total;
  }
};

class WatchedAllocator final : public Allocator {
 public:
  WatchedAllocator(AllocatorLog& log, std::size_t arena_bytes)
      : log_(log),
        real_(in_arena() ? arena_allocator(plain_allocator(), arena_bytes) : plain_allocator()) {}

  DevicePointer allocate(std::size_t bytes) override {
    const DevicePointer block =
        bytes <= log_.device_size - log_.bytes() ? real_->allocate(bytes) : 0;
    if (block == 0) return ++log_.refusals, 0;
    const auto next = log_.blocks.lower_bound(block);
    const bool overlaps =
        (next != log_.blocks.end() && next->first < block + bytes) ||
        (next != log_.blocks.begin() && std::prev(next)->first + std::prev(next)->second > block);
    if (overlaps || block % block_alignment != 0) ++log_.bad_calls;
    log_.blocks[block] = bytes;
    return block;
  }
  void release(DevicePointer block, std::size_t bytes) noexcept override {
    if (log_.blocks[block] != bytes) ++log_.bad_calls;
    log_.blocks.erase(block);
    real_->release(block, bytes);
  }
  void wait() override {
    ++log_.waits;
    real_->wait();
  }
  std::size_t capacity() override { return real_->capacity(); }
  std::string where() override { return real_->where(); }
  void* allocate_host(std::size_t bytes) override {
    if (log_.host_is_full) throw Error("the host is full");
    ++log_.host_blocks;
    return real_->allocate_host(bytes);
  }
  void release_host(void* memory) noexcept override {
    --log_.host_blocks;
    real_->release_host(memory);
  }
  void copy_to_host(void* to, DevicePointer from, std::size_t bytes) override {
    if (log_.copies_fail) throw Error("the copy failed");
    ++log_.copies_to_host;
    real_->copy_to_host(to, from, bytes);
  }
  void copy_to_device(DevicePointer to, const void* from, std::size_t bytes) override {
    if (log_.copies_fail) throw Error("the copy failed");
    real_->copy_to_device(to, from, bytes);
  }
  void fill_with_zeros(DevicePointer block, std::size_t bytes) override {
    real_->fill_with_zeros(block, bytes);
  }

 private:
  AllocatorLog& log_;
  std::unique_ptr<Allocator> real_;
};

// A manager, and a way to its device memory that it does not see.
struct Managed {
  explicit Managed(const MemorySettings& settings = {}, std::size_t arena_bytes = 16 << 20)
      : memory(std::make_unique<WatchedAllocator>(log, arena_bytes), settings) {}

  void put(DevicePointer to, const std::string& bytes) const {
    device->copy_to_device(to, bytes.data(), bytes.size());
  }
  [[nodiscard]] std::string get(DevicePointer from, std::size_t size) const {
    std::string bytes(size, '?');
    device->copy_to_host(bytes.data(), from, size);
    return bytes;
  }

  void write(ObjectId object, const std::string& bytes) {
    put(ObjectLock(memory, object).for_writing(), bytes);
  }
  // On the device.
  std::string read(ObjectId object) {
    const ObjectLock lock(memory, object);
    return get(lock.for_reading(), memory.size_of(lock.for_reading()).value());
  }

  std::unique_ptr<Allocator> device = plain_allocator();
  AllocatorLog log;
  MemoryManager memory;
};

// A handle that the manager only compares.
inline Stream named_stream(std::size_t number) {
  static std::array<std::max_align_t, 4> places;
  return reinterpret_cast<Stream>(&places.at(number));
}

}  // namespace gcache::test
