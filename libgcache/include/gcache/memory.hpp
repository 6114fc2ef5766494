/// The device memory manager. It follows the design of Apache SystemDS's GPUMemoryManager.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gcache/allocator.hpp"

struct CUstream_st;

namespace gcache {

/// The same type as CUstream and cudaStream_t. Null is the legacy default stream, also in a program
/// built for per-thread default streams: there, pass cudaStreamPerThread.
using Stream = CUstream_st*;

/// Decides which unlocked object is evicted from the device first. In a tie, it is the least
/// recently used one.
enum class EvictionPolicy {
  lru,               ///< least recently used
  lfu,               ///< least often used
  mru,               ///< most recently used
  fewest_evictions,  ///< least often evicted
};

struct MemorySettings {
  /// The most device memory to hold, lazily freed blocks included.
  std::size_t budget = std::numeric_limits<std::size_t>::max();
  EvictionPolicy policy = EvictionPolicy::lru;
};

/// Identifies an object of a MemoryManager.
enum class ObjectId : std::uint64_t {};

struct ObjectState {
  bool on_device = false;
  /// The device has changes that the host's copy lacks.
  bool dirty = false;
  unsigned locks = 0;
  std::uint64_t evictions = 0;
};

/// A snapshot of the memory that a MemoryManager holds.
struct MemoryReport {
  /// The totals of all temporaries and objects that have one label.
  struct Label {
    std::string label;
    std::size_t temporaries = 0;
    std::size_t objects = 0;
    std::size_t device_bytes = 0;
    /// The part of device_bytes that cannot be evicted: temporaries and locked objects.
    std::size_t fixed_bytes = 0;
    std::size_t host_bytes = 0;
  };
  /// The labels, starting with the one that has the most device memory.
  std::vector<Label> labels;
  std::size_t budget = 0;
  /// All the memory that is held on the device: the labels' bytes plus lazy_bytes.
  std::size_t device_bytes = 0;
  std::size_t peak_device_bytes = 0;
  /// Device memory in lazily freed blocks.
  std::size_t lazy_bytes = 0;
  /// Host memory of removed objects, kept for new ones.
  std::size_t lazy_host_bytes = 0;
  /// The numbers of blocks taken from the allocator, of lazily freed blocks reused, and of
  /// evictions, since the manager was created.
  std::uint64_t allocations = 0;
  std::uint64_t reuses = 0;
  std::uint64_t evictions = 0;

  /// Formats the report as a table of several lines.
  [[nodiscard]] GCACHE_API std::string text() const;
};

/// Thrown when no room can be made for a request. Every temporary and object still has its
/// contents.
class GCACHE_API OutOfMemory : public Error {
 public:
  OutOfMemory(const std::string& message, MemoryReport report)
      : Error(message), report_(std::make_shared<MemoryReport>(std::move(report))) {}

  [[nodiscard]] const MemoryReport& report() const noexcept { return *report_; }

 private:
  std::shared_ptr<const MemoryReport> report_;  // an exception's copy must not throw
};

/// Hands out *temporaries*, which stay where they are until freed, and keeps *objects*, which it
/// may move to the host while they are not locked.
///
/// A request gets a lazily freed block of its size, or else a new one. When the budget or the
/// device has no room, the manager releases lazily freed blocks, then evicts objects, and only then
/// throws OutOfMemory. Passing a pointer or an id that it does not know throws Error and changes
/// nothing. Threads may share a manager.
class GCACHE_API MemoryManager {
 public:
  explicit MemoryManager(std::unique_ptr<Allocator> allocator = cuda_allocator(),
                         const MemorySettings& settings = {});
  MemoryManager(MemoryManager&& other) noexcept;
  MemoryManager& operator=(MemoryManager&& other) noexcept;
  ~MemoryManager();

  /// Allocates a temporary with undefined contents. Work on `stream` may use it at once. Other
  /// streams must first wait for that stream, as with cuMemAllocAsync.
  DevicePointer allocate(std::size_t bytes, std::string_view label, Stream stream = nullptr);
  /// Frees a temporary, but keeps its block for a later request of the same size. Work on the
  /// stream that it was allocated for may still be using it. A new stream can get the handle of an
  /// old one, so synchronise a stream before you destroy it.
  void free_lazily(DevicePointer temporary);
  /// Use this overload if the last work that uses the block is on another stream, `stream`.
  void free_lazily(DevicePointer temporary, Stream stream);
  /// Frees a temporary now: waits for the device, and gives the block back to the allocator.
  void free_eagerly(DevicePointer temporary);
  /// Returns the size that was requested if `pointer` is the start of a temporary or of an object,
  /// and std::nullopt otherwise.
  [[nodiscard]] std::optional<std::size_t> size_of(DevicePointer pointer) const;

  /// Creates an object that holds a copy of `contents`, or zeros if that is null. It is moved to
  /// the device when it is locked.
  ObjectId create(std::size_t bytes, std::string_view label, const void* contents = nullptr);
  /// Brings the object to the device, ready for any stream, and returns its address. It stays at
  /// that address until every lock has been matched by an unlock.
  DevicePointer lock(ObjectId object);
  /// Releases one lock. Work that uses the object may still be running, as an eviction waits for
  /// it.
  void unlock(ObjectId object);
  /// Declares that a locked object is modified on the device. Without this call, an eviction loses
  /// the change.
  void mark_dirty(ObjectId object);
  /// Copies the object's contents to `to` from wherever they are, without moving it. If it is
  /// dirty, this waits for the device first.
  void read(ObjectId object, void* to);
  [[nodiscard]] ObjectState state_of(ObjectId object) const;
  /// Destroys an unlocked object. Its memory, both on the device and on the host, is freed lazily.
  void remove(ObjectId object);

  /// Gives all lazily freed memory back to the allocator.
  void release_lazy();
  /// Frees every temporary, so that none stays valid, and takes clean, unlocked objects off the
  /// device. All objects keep their contents. It then releases memory as release_lazy does.
  void clear_temporaries();
  /// Releases everything. No pointer or id stays valid.
  void clear();

  [[nodiscard]] MemoryReport report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Locks an object for the duration of a scope. The manager must outlive the lock.
class ObjectLock {
 public:
  ObjectLock(MemoryManager& memory, ObjectId object)
      : memory_(memory), object_(object), pointer_(memory.lock(object)) {}
  ObjectLock(const ObjectLock&) = delete;
  ObjectLock& operator=(const ObjectLock&) = delete;
  ~ObjectLock() {
    try {
      memory_.unlock(object_);
    } catch (const Error&) {
      // The manager was cleared, and the lock went with the object.
    }
  }

  [[nodiscard]] DevicePointer for_reading() const { return pointer_; }
  /// Marks the object as dirty, and returns its address.
  [[nodiscard]] DevicePointer for_writing() const {
    memory_.mark_dirty(object_);
    return pointer_;
  }

 private:
  MemoryManager& memory_;
  ObjectId object_;
  DevicePointer pointer_;
};

}  // namespace gcache
