#include <doctest/doctest.h>

#include <random>

#include "support/allocators.hpp"

namespace gcache::test {
namespace {

constexpr std::size_t room = 64 << 10;

std::size_t capacity_for(std::size_t bytes) {
  return (bytes + block_alignment - 1) / block_alignment * block_alignment;
}

// Makes random calls, and remembers what every temporary and object has to hold.
class Model {
 public:
  // The limit is the budget for half of the seeds, and the device's size for the others.
  explicit Model(unsigned seed)
      : random_(seed),
        it_({seed / 4 % 2 == 0 ? room : SIZE_MAX, static_cast<EvictionPolicy>(seed % 4)}, room) {
    it_.log.device_size = room;
  }

  void step() {
    const std::size_t choice = below(100);
    if (choice < 14) return allocate();
    if (choice < 32) return free();
    if (choice < 40) return create();
    if (choice < 45) return remove();
    if (choice < 70) return lock();
    if (choice < 98) return unlock();
    if (choice < 99) return it_.memory.release_lazy();
    it_.memory.clear_temporaries();
    temporaries_.clear();
  }

  void check_accounts() {
    const MemoryReport report = it_.memory.report();
    std::size_t by_label = report.lazy_bytes;
    std::size_t fixed = 0;
    for (const auto& label : report.labels) {
      by_label += label.device_bytes;
      fixed += label.fixed_bytes;
    }
    REQUIRE(report.device_bytes == it_.log.bytes());
    REQUIRE(by_label == report.device_bytes);
    REQUIRE(fixed == fixed_bytes());
    REQUIRE(it_.log.bad_calls == 0);
  }

  void finish() {
    while (!temporaries_.empty()) free();
    while (!locks_.empty()) unlock();
    for (const auto& [object, bytes] : objects_) REQUIRE(it_.read(object) == bytes);
    CHECK(it_.memory.report().evictions > 20);
    // An arena must have joined all its gaps again for this.
    it_.memory.allocate(room, "all");
    it_.memory = MemoryManager(host_allocator());
    CHECK(it_.log.blocks.empty());
    CHECK(it_.log.host_blocks == 0);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  template <class Items>
  auto any_of(Items& items) {
    return std::next(items.begin(), static_cast<std::ptrdiff_t>(below(items.size())));
  }

  std::size_t some_size() { return below(2) == 0 ? 2048 * (1 + below(4)) : 1 + below(room / 4); }

  std::string noise(std::size_t size) {
    std::string bytes(size, static_cast<char>(random_()));
    for (std::size_t i = 0; i < size; i += 61) bytes[i] = static_cast<char>(random_());
    return bytes;
  }

  [[nodiscard]] std::size_t fixed_bytes() const {
    std::size_t total = 0;
    for (const auto& [pointer, bytes] : temporaries_) total += capacity_for(bytes.size());
    for (const auto& [object, bytes] : objects_)
      total += locks_.contains(object) ? capacity_for(bytes.size()) : 0;
    return total;
  }

  // Only an arena, whose gaps can be too small, may refuse what the limit allows.
  void require_no_room_for(std::size_t size) const {
    REQUIRE((in_arena() || fixed_bytes() + capacity_for(size) > room));
  }

  void allocate() {
    const std::string bytes = noise(some_size());
    try {
      const DevicePointer pointer =
          it_.memory.allocate(bytes.size(), "temporary", named_stream(below(3)));
      it_.put(pointer, bytes);
      REQUIRE(temporaries_.emplace(pointer, bytes).second);
    } catch (const OutOfMemory&) {
      require_no_room_for(bytes.size());
    }
  }

  void free() {
    if (temporaries_.empty()) return;
    const auto node = temporaries_.extract(any_of(temporaries_));
    REQUIRE(it_.get(node.key(), it_.memory.size_of(node.key()).value()) == node.mapped());
    if (below(4) == 0) return it_.memory.free_eagerly(node.key());
    it_.memory.free_lazily(node.key(), named_stream(below(3)));
  }

  void create() {
    const bool given = below(2) == 0;
    const std::string bytes = given ? noise(some_size()) : std::string(some_size(), '\0');
    objects_[it_.memory.create(bytes.size(), "object", given ? bytes.data() : nullptr)] = bytes;
  }

  void remove() {
    if (objects_.empty()) return;
    const ObjectId object = any_of(objects_)->first;
    std::string bytes(objects_.at(object).size(), '?');
    it_.memory.read(object, bytes.data());
    REQUIRE(bytes == objects_.at(object));
    if (locks_.contains(object)) return;
    it_.memory.remove(object);
    objects_.erase(object);
  }

  void lock() {
    if (objects_.empty()) return;
    const auto& [object, bytes] = *any_of(objects_);
    try {
      const DevicePointer pointer = it_.memory.lock(object);
      locks_.emplace(object, pointer);
      REQUIRE(locks_.lower_bound(object)->second == pointer);
      REQUIRE(it_.get(pointer, bytes.size()) == bytes);
    } catch (const OutOfMemory&) {
      require_no_room_for(bytes.size());
    }
  }

  void unlock() {
    if (locks_.empty()) return;
    const auto node = locks_.extract(any_of(locks_));
    std::string& bytes = objects_.at(node.key());
    REQUIRE(it_.get(node.mapped(), bytes.size()) == bytes);
    if (below(2) == 0) {
      it_.put(node.mapped(), bytes = noise(bytes.size()));
      it_.memory.mark_dirty(node.key());
    }
    it_.memory.unlock(node.key());
  }

  std::mt19937 random_;
  Managed it_;
  std::map<DevicePointer, std::string> temporaries_;
  std::map<ObjectId, std::string> objects_;
  std::multimap<ObjectId, DevicePointer> locks_;
};

}  // namespace

TEST_CASE("no sequence of calls loses a byte, of data or of memory" *
          doctest::test_suite("memory")) {
  for (unsigned seed = 0; seed < 16; ++seed) {
    CAPTURE(seed);
    Model model(seed);
    for (int step = 0; step < 1000; ++step) {
      model.step();
      model.check_accounts();
    }
    model.finish();
  }
}

}  // namespace gcache::test
