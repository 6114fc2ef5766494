/// The allocators from which a MemoryManager gets its memory.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <string>

#include "gcache/error.hpp"

namespace gcache {

/// The same type as CUdeviceptr.
using DevicePointer = unsigned long long;

/// The address and the size of every block are multiples of this, which is enough alignment for a
/// texture.
inline constexpr std::size_t block_alignment = 512;

/// Allocates device memory and host memory, and copies between the two. Its owner calls it from one
/// thread at a time. A copy or a fill is complete when it returns, and does not wait for any other
/// work.
class GCACHE_API Allocator {
 public:
  virtual ~Allocator() = default;

  /// Allocates a block of device memory. `bytes` is a non-zero multiple of block_alignment. Returns
  /// 0 if there is no room.
  virtual DevicePointer allocate(std::size_t bytes) = 0;
  /// Frees a block. The caller guarantees that nothing uses it any longer.
  virtual void release(DevicePointer block, std::size_t bytes) noexcept = 0;
  /// Waits until all work that was queued on the device, on any stream, has finished.
  virtual void wait() = 0;
  /// Returns the most memory that could ever be allocated at once. A MemoryManager evicts nothing
  /// for a larger request.
  virtual std::size_t capacity() { return std::numeric_limits<std::size_t>::max(); }
  /// Returns the words that complete the error message "there is no room for 2 GiB ...".
  virtual std::string where() { return "on the device"; }

  /// Allocates host memory, which release_host frees. Throws if there is no room.
  virtual void* allocate_host(std::size_t bytes) = 0;
  virtual void release_host(void* memory) noexcept = 0;

  virtual void copy_to_host(void* to, DevicePointer from, std::size_t bytes) = 0;
  virtual void copy_to_device(DevicePointer to, const void* from, std::size_t bytes) = 0;
  virtual void fill_with_zeros(DevicePointer block, std::size_t bytes) = 0;
};

/// Returns an allocator that uses cuMemAlloc and pinned host memory. It works in the primary
/// context of GPU number `device`, which is the context that the CUDA runtime uses. Throws an Error
/// of kind no_gpu if there is no GPU.
GCACHE_API std::unique_ptr<Allocator> cuda_allocator(int device = 0);

/// Returns an allocator that takes one block of `bytes` from `source` and hands out parts of it.
/// The block is allocated immediately, so that a lack of memory shows here and not later.
GCACHE_API std::unique_ptr<Allocator> arena_allocator(std::unique_ptr<Allocator> source,
                                                      std::size_t bytes);

/// Returns an allocator that uses ordinary memory in place of device memory, for running without a
/// GPU. Its device pointers are host addresses.
GCACHE_API std::unique_ptr<Allocator> host_allocator();

}  // namespace gcache
