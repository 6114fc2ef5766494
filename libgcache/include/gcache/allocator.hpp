/// Where a MemoryManager gets its memory from.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <string>

#include "gcache/error.hpp"

namespace gcache {

/// The same type as CUdeviceptr.
using DevicePointer = unsigned long long;

/// Every block starts at a multiple of this, which is enough for a texture, and takes up a
/// multiple of it.
inline constexpr std::size_t block_alignment = 512;

/// Blocks on a device, room on the host, and the ways between them. Its owner calls it from one
/// thread at a time. A copy or fill is complete on return, and waits for no other work.
class GCACHE_API Allocator {
 public:
  virtual ~Allocator() = default;

  /// `bytes` is a multiple of block_alignment, and not 0. Returns 0 if there is no room.
  virtual DevicePointer allocate(std::size_t bytes) = 0;
  /// Nothing uses the block any longer.
  virtual void release(DevicePointer block, std::size_t bytes) noexcept = 0;
  /// Returns when all work that was given to the device, on any stream, has ended.
  virtual void wait() = 0;
  /// The most that it could ever hand out at once. Nothing is evicted for a request past that.
  virtual std::size_t capacity() { return std::numeric_limits<std::size_t>::max(); }
  /// Ends the sentence "there is no room for 2 GiB ...".
  virtual std::string where() { return "on the device"; }

  /// Throws if there is no room.
  virtual void* allocate_host(std::size_t bytes) = 0;
  virtual void release_host(void* memory) noexcept = 0;

  virtual void copy_to_host(void* to, DevicePointer from, std::size_t bytes) = 0;
  virtual void copy_to_device(DevicePointer to, const void* from, std::size_t bytes) = 0;
  virtual void fill_with_zeros(DevicePointer block, std::size_t bytes) = 0;
};

/// cuMemAlloc and pinned host memory, in the primary context of GPU number `device`: the one that
/// the CUDA runtime uses. Throws an Error of kind no_gpu if there is no GPU.
GCACHE_API std::unique_ptr<Allocator> cuda_allocator(int device = 0);

/// Takes `bytes` from `source` at once, so that a lack of memory shows here and not later, and
/// hands out parts of that block.
GCACHE_API std::unique_ptr<Allocator> arena_allocator(std::unique_ptr<Allocator> source,
                                                      std::size_t bytes);

/// Ordinary memory in place of a device's, for running without a GPU. Its pointers are addresses.
GCACHE_API std::unique_ptr<Allocator> host_allocator();

}  // namespace gcache
