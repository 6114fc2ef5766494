#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "device/managed_object.hpp"

namespace gcache {
namespace {

constexpr std::size_t max_request = std::size_t{1} << 56;

}  // namespace

struct MemoryManager::State {
  State(std::unique_ptr<Allocator> source, const MemorySettings& chosen)
      : allocator(std::move(source)),
        settings(chosen),
        limit(std::min(chosen.budget, allocator->capacity())),
        pool(*allocator, chosen.budget) {}

  // Rounds `bytes` up to the alignment of a block. Throws if that would not fit even on an empty
  // device.
  std::size_t capacity_for(std::size_t bytes, std::string_view label) {
    if (bytes == 0 || bytes > max_request) {
      throw_usage("'" + printable(label) + "' asks for " + std::to_string(bytes) +
                  " bytes; a size is from 1 byte to " + format_size(max_request));
    }
    const std::size_t capacity = (bytes + block_alignment - 1) / block_alignment * block_alignment;
    if (capacity > limit) throw_out_of_memory(capacity, label);
    return capacity;
  }

  DeviceBlock& acquire(std::size_t bytes, std::string_view label, DeviceBlock::Use use,
                       Queue queue) {
    const std::size_t capacity = capacity_for(bytes, label);
    DeviceBlock* block = nullptr;
    while ((block = pool.take(capacity, queue)) == nullptr) {
      if (!evict_for(capacity)) throw_out_of_memory(capacity, label);
    }
    block->use = use;
    block->queue = queue;
    block->size = bytes;
    if (block->label != label) block->label = label;
    return *block;
  }

  // Evicts one object. Returns false instead if none can be evicted, or if `capacity` bytes would
  // not fit even after evicting them all.
  bool evict_for(std::size_t capacity) {
    const auto rank = [&](const ManagedObject& object) {
      return eviction_rank(object, settings.policy);
    };
    ManagedObject* victim = nullptr;
    std::size_t fixed = pool.totals().device_bytes;
    for (auto& [id, object] : objects) {
      if (object.block == nullptr || object.locks > 0) continue;
      fixed -= object.block->capacity;
      if (!victim || rank(object) < rank(*victim)) victim = &object;
    }
    if (victim == nullptr || capacity > limit - fixed) return false;
    allocator->wait();
    if (victim->dirty) {
      if (!victim->host) reserve_host(*victim);
      allocator->copy_to_host(victim->host.get(), victim->block->pointer, victim->size);
      victim->dirty = false;
    }
    take_off_device(*victim, Queue::none);
    ++victim->evictions;
    ++evictions;
    return true;
  }

  // Gives the object host memory, reusing a spare of the same size if there is one. Otherwise it
  // first frees spares of other sizes, so that the total of pinned memory stays within the most
  // that objects have needed at once.
  void reserve_host(ManagedObject& object) {
    if (auto spare = spare_host.extract(object.size)) {
      object.host = std::move(spare.mapped());
      return;
    }
    for (std::size_t freed = 0; freed < object.size && !spare_host.empty();) {
      freed += spare_host.extract(spare_host.begin()).key();
    }
    object.host = {allocator->allocate_host(object.size), ReleaseHost{allocator.get()}};
  }

  void bring_to_device(ManagedObject& object) {
    object.block = &acquire(object.size, object.label, DeviceBlock::Use::object, Queue::none);
    try {
      if (object.host) {
        allocator->copy_to_device(object.block->pointer, object.host.get(), object.size);
      } else {
        allocator->fill_with_zeros(object.block->pointer, object.size);
      }
    } catch (...) {
      take_off_device(object, Queue::any);
      throw;
    }
  }

  void take_off_device(ManagedObject& object, Queue queue) {
    if (object.block != nullptr) pool.put_back(*std::exchange(object.block, nullptr), queue);
  }

  void release_temporaries() {
    for (auto& [pointer, block] : pool.blocks()) {
      if (block.use == DeviceBlock::Use::temporary) pool.put_back(block, Queue::any);
    }
    release_lazy();
  }

  void release_lazy() {
    pool.release_lazy();
    spare_host.clear();
  }

  DeviceBlock& temporary_at(DevicePointer pointer) {
    DeviceBlock* block = pool.find(pointer);
    if (block != nullptr && block->use == DeviceBlock::Use::temporary) return *block;
    std::array<char, 16> digits{};
    const std::string start =
        "cannot free 0x" +
        std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), pointer, 16).ptr);
    if (!block) throw Error(start + ": this manager did not allocate it, or it is freed already");
    throw Error(start + " ('" + printable(block->label) + "'): " +
                (block->use == DeviceBlock::Use::lazy ? "it is freed already"
                                                      : "it is an object's; remove the object"));
  }

  ManagedObject& object_named(ObjectId id) {
    const auto found = objects.find(id);
    if (found != objects.end()) return found->second;
    throw Error("this manager has no object " + std::to_string(static_cast<std::uint64_t>(id)) +
                "; it was removed or cleared, or is another's");
  }

  ManagedObject& locked_object(ObjectId id, const char* action) {
    ManagedObject& object = object_named(id);
    if (object.locks > 0) return object;
    throw Error(std::string("cannot ") + action + " '" + printable(object.label) +
                "': it is not locked");
  }

  MemoryReport report() {
    std::map<std::string_view, MemoryReport::Label> labels;
    for (const auto& [pointer, block] : pool.blocks()) {
      if (block.use != DeviceBlock::Use::temporary) continue;
      MemoryReport::Label& label = labels[block.label];
      ++label.temporaries;
      label.device_bytes += block.capacity;
      label.fixed_bytes += block.capacity;
    }
    for (const auto& [id, object] : objects) {
      MemoryReport::Label& label = labels[object.label];
      ++label.objects;
      if (object.block != nullptr) label.device_bytes += object.block->capacity;
      if (object.locks > 0) label.fixed_bytes += object.block->capacity;
      if (object.host) label.host_bytes += object.size;
    }
    MemoryReport result = pool.totals();
    result.evictions = evictions;
    for (const auto& [size, memory] : spare_host) result.lazy_host_bytes += size;
    for (const auto& [name, label] : labels) result.labels.emplace_back(label).label = name;
    std::ranges::stable_sort(result.labels, [](const auto& a, const auto& b) {
      return a.device_bytes > b.device_bytes;
    });
    return result;
  }

  [[noreturn]] void throw_out_of_memory(std::size_t bytes, std::string_view label) {
    MemoryReport held = report();
    const bool over_budget = bytes > settings.budget - held.device_bytes;
    const bool rounds_to_limit = bytes > limit && format_size(bytes) == format_size(limit);
    std::string message =
        "there is no room for " + std::string(rounds_to_limit ? "just over " : "") +
        format_size(bytes) + " ('" + printable(label) + "') " +
        (over_budget ? "in the budget of " + format_size(settings.budget) : allocator->where());
    if (held.device_bytes > held.lazy_bytes) {
      message += "; " + format_size(held.device_bytes) + " is held, most by '" +
                 printable(held.labels.front().label) + "'";
    }
    throw OutOfMemory(message, std::move(held));
  }

  std::mutex mutex;
  std::unique_ptr<Allocator> allocator;
  MemorySettings settings;
  std::size_t limit;
  BlockPool pool;
  std::map<ObjectId, ManagedObject> objects;
  // The host memory of removed objects, by size, kept for reuse.
  std::multimap<std::size_t, HostMemory> spare_host;
  std::uint64_t uses = 0;
  std::uint64_t evictions = 0;
};

MemoryManager::MemoryManager(std::unique_ptr<Allocator> allocator, const MemorySettings& settings) {
  if (!allocator) throw_usage("a memory manager needs an allocator");
  state_ = std::make_unique<State>(std::move(allocator), settings);
}
MemoryManager::MemoryManager(MemoryManager&& other) noexcept = default;
MemoryManager& MemoryManager::operator=(MemoryManager&& other) noexcept = default;
MemoryManager::~MemoryManager() = default;

DevicePointer MemoryManager::allocate(std::size_t bytes, std::string_view label, Stream stream) {
  const std::lock_guard guard(state_->mutex);
  return state_->acquire(bytes, label, DeviceBlock::Use::temporary, queue_of(stream)).pointer;
}

void MemoryManager::free_lazily(DevicePointer temporary) {
  const std::lock_guard guard(state_->mutex);
  DeviceBlock& block = state_->temporary_at(temporary);
  state_->pool.put_back(block, block.queue);
}

void MemoryManager::free_lazily(DevicePointer temporary, Stream stream) {
  const std::lock_guard guard(state_->mutex);
  state_->pool.put_back(state_->temporary_at(temporary), queue_of(stream));
}

void MemoryManager::free_eagerly(DevicePointer temporary) {
  const std::lock_guard guard(state_->mutex);
  const DeviceBlock& block = state_->temporary_at(temporary);
  state_->allocator->wait();
  state_->pool.release(block);
}

std::optional<std::size_t> MemoryManager::size_of(DevicePointer pointer) const {
  const std::lock_guard guard(state_->mutex);
  const DeviceBlock* block = state_->pool.find(pointer);
  if (block == nullptr || block->use == DeviceBlock::Use::lazy) return std::nullopt;
  return block->size;
}

ObjectId MemoryManager::create(std::size_t bytes, std::string_view label, const void* contents) {
  // Ids are unique in the process, so that one manager never mistakes another's id for its own.
  static std::atomic<std::uint64_t> ids = 0;
  const std::lock_guard guard(state_->mutex);
  state_->capacity_for(bytes, label);
  ManagedObject object;
  object.size = bytes;
  object.label = label;
  if (contents != nullptr) {
    state_->reserve_host(object);
    std::memcpy(object.host.get(), contents, bytes);
  }
  return state_->objects.emplace(ObjectId{++ids}, std::move(object)).first->first;
}

DevicePointer MemoryManager::lock(ObjectId object) {
  const std::lock_guard guard(state_->mutex);
  ManagedObject& found = state_->object_named(object);
  if (found.block == nullptr) state_->bring_to_device(found);
  ++found.locks;
  ++found.uses;
  found.last_use = ++state_->uses;
  return found.block->pointer;
}

void MemoryManager::unlock(ObjectId object) {
  const std::lock_guard guard(state_->mutex);
  --state_->locked_object(object, "unlock").locks;
}

void MemoryManager::mark_dirty(ObjectId object) {
  const std::lock_guard guard(state_->mutex);
  state_->locked_object(object, "mark as dirty").dirty = true;
}

void MemoryManager::read(ObjectId object, void* to) {
  const std::lock_guard guard(state_->mutex);
  const ManagedObject& found = state_->object_named(object);
  if (found.dirty) {
    state_->allocator->wait();
    state_->allocator->copy_to_host(to, found.block->pointer, found.size);
  } else if (found.host) {
    std::memcpy(to, found.host.get(), found.size);
  } else {
    std::memset(to, 0, found.size);
  }
}

ObjectState MemoryManager::state_of(ObjectId object) const {
  const std::lock_guard guard(state_->mutex);
  const ManagedObject& found = state_->object_named(object);
  return {found.block != nullptr, found.dirty, found.locks, found.evictions};
}

void MemoryManager::remove(ObjectId object) {
  const std::lock_guard guard(state_->mutex);
  ManagedObject& found = state_->object_named(object);
  if (found.locks > 0) throw Error("cannot remove '" + printable(found.label) + "': it is locked");
  state_->take_off_device(found, Queue::any);
  if (found.host) state_->spare_host.emplace(found.size, std::move(found.host));
  state_->objects.erase(object);
}

void MemoryManager::release_lazy() {
  const std::lock_guard guard(state_->mutex);
  state_->release_lazy();
}

void MemoryManager::clear_temporaries() {
  const std::lock_guard guard(state_->mutex);
  for (auto& [id, object] : state_->objects) {
    if (!object.dirty && object.locks == 0) state_->take_off_device(object, Queue::any);
  }
  state_->release_temporaries();
}

void MemoryManager::clear() {
  const std::lock_guard guard(state_->mutex);
  for (auto& [id, object] : state_->objects) state_->take_off_device(object, Queue::any);
  state_->objects.clear();
  state_->release_temporaries();
}

MemoryReport MemoryManager::report() const {
  const std::lock_guard guard(state_->mutex);
  return state_->report();
}

}  // namespace gcache
