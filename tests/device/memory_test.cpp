#include <doctest/doctest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "device/gpu.hpp"
#include "support/allocators.hpp"

namespace gcache::test {
namespace {

constexpr std::size_t page = 4096;

std::string page_of(char letter) { return std::string(page, letter); }

template <class Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace

TEST_SUITE_BEGIN("memory");

TEST_CASE("a lazily freed block serves the next request of its size, without a wait") {
  Managed it;
  const DevicePointer first = it.memory.allocate(1000, "a");
  CHECK(it.memory.size_of(first) == 1000);
  CHECK_FALSE(it.memory.size_of(first + 1));
  it.memory.free_lazily(first);
  CHECK_FALSE(it.memory.size_of(first));
  CHECK(it.memory.allocate(page, "other size") != first);
  CHECK(it.memory.allocate(1024, "b") == first);
  CHECK(it.memory.size_of(first) == 1024);
  CHECK(it.log.waits == 0);
}

TEST_CASE("an eager free waits for the device and gives the block back") {
  Managed it;
  it.memory.free_eagerly(it.memory.allocate(page, "a"));
  CHECK(it.log.waits == 1);
  CHECK(it.log.blocks.empty());
}

TEST_CASE("another stream gets a freed block only after a wait") {
  Managed it({.budget = 2 * page});
  const DevicePointer first = it.memory.allocate(page, "a", named_stream(0));
  SUBCASE("named") { it.memory.free_lazily(first, named_stream(0)); }
  SUBCASE("the one it was allocated for") { it.memory.free_lazily(first); }
  CHECK(it.memory.allocate(page, "b") != first);
  CHECK(it.log.waits == 0);
  CHECK(it.memory.allocate(page, "c", named_stream(1)) == first);
  CHECK(it.log.waits == 1);
}

TEST_CASE("blocks that pass from stream to stream do not pile up") {
  Managed it;
  for (int i = 0; i < 100; ++i) {
    it.memory.free_lazily(it.memory.allocate(page, "a", named_stream(0)), named_stream(1));
  }
  CHECK(it.log.blocks.size() == 4);
  CHECK(it.log.waits == 24);
}

TEST_CASE("each thread's per-thread stream is another stream") {
  Managed it;
  const auto use = [&] {
    const DevicePointer block = it.memory.allocate(page, "a", CU_STREAM_PER_THREAD);
    it.memory.free_lazily(block, CU_STREAM_PER_THREAD);
    return block;
  };
  DevicePointer theirs = 0;
  std::thread([&] { theirs = use(); }).join();
  const DevicePointer mine = use();
  CHECK(mine != theirs);
  CHECK(use() == mine);
}

TEST_CASE("misuse is an error that names its cause and changes nothing") {
  Managed it;
  Managed other;
  MemoryManager& memory = it.memory;
  const DevicePointer lazy = memory.allocate(page, "lazy");
  const DevicePointer eager = memory.allocate(page, "eager");
  const DevicePointer foreign = other.memory.allocate(page, "foreign");
  const ObjectId locked = memory.create(2 * page, "locked");
  const DevicePointer of_object = memory.lock(locked);
  const ObjectId idle = memory.create(page, "idle");
  const ObjectId removed = memory.create(page, "removed");
  memory.free_lazily(lazy);
  memory.free_eagerly(eager);
  memory.remove(removed);
  const std::string before = memory.report().text();

  CHECK(contains(error_from([&] { memory.free_lazily(lazy); }), "('lazy'): it is freed already"));
  CHECK(contains(error_from([&] { memory.free_eagerly(lazy); }), "freed already"));
  CHECK(contains(error_from([&] { memory.free_lazily(eager); }), "freed already"));
  CHECK(contains(error_from([&] { memory.free_eagerly(foreign); }), "did not allocate"));
  CHECK(contains(error_from([&] { memory.free_lazily(0); }), "cannot free 0x0"));
  CHECK(contains(error_from([&] { memory.free_lazily(of_object); }), "remove the object"));
  CHECK(contains(error_from([&] { memory.remove(locked); }), "'locked': it is locked"));
  CHECK(contains(error_from([&] { memory.unlock(idle); }), "'idle': it is not locked"));
  CHECK(contains(error_from([&] { memory.mark_dirty(idle); }), "not locked"));
  CHECK(contains(error_from([&] { memory.lock(removed); }), "no object"));
  CHECK(contains(error_from([&] { memory.lock(other.memory.create(1, "x")); }), "no object"));
  CHECK(contains(error_from([&] { memory.allocate(0, "x"); }), "asks for 0 bytes"));
  CHECK(contains(error_from([&] { memory.create(SIZE_MAX, "x"); }), "a size is from"));
  CHECK(memory.report().text() == before);
}

TEST_CASE("room is made by reuse, then by release, then by eviction") {
  MemorySettings settings;
  SUBCASE("in the budget") { settings.budget = 4 * page; }
  SUBCASE("on the device") {}
  Managed it(settings);
  if (settings.budget > 4 * page) it.log.device_size = 4 * page;
  const ObjectId object = it.memory.create(page, "object");
  it.write(object, page_of('o'));
  const DevicePointer small = it.memory.allocate(page, "small");
  it.memory.free_lazily(it.memory.allocate(2 * page, "large"), named_stream(0));
  it.memory.free_lazily(small, named_stream(0));

  CHECK(it.memory.allocate(page, "reused") == small);
  CHECK(it.memory.report().lazy_bytes == 2 * page);
  it.memory.allocate(page, "after a release");
  it.memory.allocate(page, "beside it");
  CHECK(it.memory.state_of(object).on_device);
  it.memory.allocate(page, "after an eviction");
  CHECK_FALSE(it.memory.state_of(object).on_device);
  CHECK_THROWS_AS(it.memory.lock(object), OutOfMemory);
  it.memory.free_lazily(small);
  CHECK(it.read(object) == page_of('o'));
}

TEST_CASE("only dirty objects are copied out") {
  Managed it({.budget = page});
  const ObjectId given = it.memory.create(page, "given", page_of('g').data());
  const ObjectId blank = it.memory.create(page, "blank");
  CHECK(it.read(given) == page_of('g'));
  CHECK(it.read(blank) == page_of('\0'));
  CHECK(it.read(given) == page_of('g'));
  CHECK(it.log.copies_to_host == 0);
  it.write(blank, page_of('b'));
  CHECK(it.read(given) == page_of('g'));
  CHECK(it.read(blank) == page_of('b'));
  CHECK(it.read(given) == page_of('g'));
  CHECK(it.log.copies_to_host == 1);
}

TEST_CASE("a removed object's host memory serves the next, and does not pile up") {
  Managed it({.budget = 2 * page});
  it.memory.remove(it.memory.create(page, "old", page_of('o').data()));
  CHECK(it.memory.report().lazy_host_bytes == page);
  it.log.host_is_full = true;
  const ObjectId next = it.memory.create(page, "next");
  CHECK(it.read(next) == page_of('\0'));
  it.write(next, page_of('n'));
  it.memory.free_lazily(it.memory.allocate(2 * page, "intruder"));
  CHECK(it.read(next) == page_of('n'));
  it.memory.remove(next);
  it.log.host_is_full = false;
  for (std::size_t size = 1; size < 10; ++size)
    it.memory.remove(it.memory.create(size, "other", "123456789"));
  CHECK(it.log.host_blocks == 1);
  it.memory.release_lazy();
  CHECK(it.log.host_blocks == 0);
}

TEST_CASE("each policy picks its own victim") {
  const std::array<std::pair<EvictionPolicy, std::size_t>, 4> victims{
      {{EvictionPolicy::lru, 0},
       {EvictionPolicy::lfu, 1},
       {EvictionPolicy::fewest_evictions, 2},
       {EvictionPolicy::mru, 3}}};
  for (const auto& [policy, victim] : victims) {
    Managed it({4 * page, policy});
    std::array<ObjectId, 4> objects{};
    for (ObjectId& object : objects) object = it.memory.create(page, "object");
    // All but number 2 have been evicted; then 1 is used least, 0 first and 3 last.
    for (const std::size_t i : {0U, 1U, 3U}) it.read(objects.at(i));
    it.memory.free_eagerly(it.memory.allocate(4 * page, "all"));
    for (const std::size_t i : {0U, 0U, 1U, 2U, 2U, 2U, 3U, 3U}) it.read(objects.at(i));
    it.memory.allocate(page, "intruder");
    for (std::size_t i = 0; i < objects.size(); ++i) {
      CHECK(it.memory.state_of(objects.at(i)).on_device == (i != victim));
    }
  }
}

TEST_CASE("a request that cannot fit evicts nothing, and fails with the report") {
  Managed it({.budget = 4 * page});
  const ObjectId held = it.memory.create(2 * page, "weights");
  const ObjectId idle = it.memory.create(page, "idle\n");
  it.memory.lock(held);
  it.memory.lock(held);
  it.memory.unlock(held);
  it.read(idle);
  try {
    it.memory.allocate(3 * page, "batch");
    FAIL("it fitted");
  } catch (const OutOfMemory& error) {
    CHECK(std::string(error.what()) ==
          "there is no room for 12.0 KiB ('batch') in the budget of 16.0 KiB; 12.0 KiB is held, "
          "most by 'weights'");
    CHECK(error.report().text() ==
          "label           temporaries  objects  on device  not evictable  on host\n"
          "weights                   0        1    8.0 KiB        8.0 KiB      0 B\n"
          "idle\\x0a                  0        1    4.0 KiB            0 B      0 B\n"
          "(freed lazily)                              0 B                     0 B\n"
          "(all)                                  12.0 KiB\n"
          "budget 16.0 KiB; at most 12.0 KiB held; 2 allocations, 0 reuses, 0 evictions\n");
  }
}

TEST_CASE("what can never fit is refused at once, and the error names the limit") {
  const auto refusal = [](Managed& it, std::size_t bytes) {
    const ObjectId object = it.memory.create(1, "bystander");
    it.write(object, "b");
    std::string error = error_from([&] { it.memory.allocate(bytes, "huge"); });
    CHECK(error == error_from([&] { it.memory.create(bytes, "huge"); }));
    CHECK(it.memory.state_of(object).on_device);
    CHECK(it.log.refusals == 0);
    return error;
  };
  Managed small({.budget = 1 << 20});
  CHECK(contains(refusal(small, (1 << 20) + 1),
                 "just over 1.0 MiB ('huge') in the budget of 1.0 MiB"));
  // The heap has no limit that it could name.
  if (!on_gpu() && !in_arena()) return;
  Managed large;
  CHECK(contains(
      refusal(large, std::size_t{1} << 42),
      in_arena() ? "in the arena of 16.0 MiB, whose largest gap" : "on the GPU, which has"));
}

TEST_CASE("an arena that has no room fails at its start") {
  AllocatorLog log;
  log.device_size = page;
  const auto make = [&] {
    arena_allocator(std::make_unique<WatchedAllocator>(log, page), 2 * page);
  };
  CHECK(contains(error_from(make), "no room for an arena of 8.0 KiB"));
  CHECK(contains(error_from([] { arena_allocator(nullptr, page); }), "needs an allocator"));
}

TEST_CASE("many small lazy blocks make way for a large one in one go") {
  Managed it;
  it.log.device_size = 100 * page;
  for (int i = 0; i < 13; ++i)
    it.memory.free_lazily(it.memory.allocate(static_cast<std::size_t>(i + 1) * page, "small"));
  it.memory.allocate(100 * page, "large");
  CHECK(it.log.refusals == 1);
}

TEST_CASE("a failed eviction or return loses nothing") {
  Managed it({.budget = page});
  const ObjectId object = it.memory.create(page, "object");
  it.write(object, page_of('o'));
  for (bool* fault : {&it.log.host_is_full, &it.log.copies_fail}) {
    *fault = true;
    CHECK_THROWS_AS(it.memory.allocate(page, "intruder"), Error);
    *fault = false;
    CHECK(it.memory.state_of(object).dirty);
  }
  const DevicePointer intruder = it.memory.allocate(page, "intruder");
  it.put(intruder, page_of('x'));
  it.memory.free_lazily(intruder);
  it.log.copies_fail = true;
  CHECK_THROWS_AS(it.memory.lock(object), Error);
  it.log.copies_fail = false;
  CHECK(it.read(object) == page_of('o'));
}

TEST_CASE("clearing temporaries keeps dirty and locked objects where they are") {
  Managed it;
  const ObjectId dirty = it.memory.create(page, "dirty");
  const ObjectId clean = it.memory.create(page, "clean", page_of('c').data());
  const ObjectId locked = it.memory.create(page, "locked");
  it.write(dirty, page_of('d'));
  it.read(clean);
  const ObjectLock lock(it.memory, locked);
  const DevicePointer temporary = it.memory.allocate(page, "temporary");
  it.memory.free_lazily(it.memory.allocate(page, "lazy"));

  it.memory.clear_temporaries();
  CHECK(it.log.bytes() == 2 * page);
  CHECK_FALSE(it.memory.size_of(temporary));
  CHECK(it.memory.state_of(dirty).on_device);
  CHECK(it.read(dirty) == page_of('d'));
  CHECK(it.read(clean) == page_of('c'));

  it.memory.clear();
  CHECK(it.log.blocks.empty());
  CHECK(it.log.host_blocks == 0);
  CHECK_THROWS_AS(it.memory.lock(dirty), Error);
}

TEST_CASE("threads share a manager") {
  Managed it({.budget = 4 * page});
  std::atomic<int> wrong = 0;
  parallel_for(4, 4, [&](std::size_t thread) {
    const auto device = plain_allocator();
    const ObjectId object = it.memory.create(page, "counter");
    for (int expected = 0; expected < 200; ++expected) {
      int count = -1;
      const DevicePointer pointer = it.memory.lock(object);
      device->copy_to_host(&count, pointer, sizeof count);
      if (count++ != expected) ++wrong;
      device->copy_to_device(pointer, &count, sizeof count);
      it.memory.mark_dirty(object);
      it.memory.unlock(object);
      it.memory.free_lazily(it.memory.allocate(page, "temporary", named_stream(thread)),
                            named_stream(thread));
    }
  });
  CHECK(wrong == 0);
  CHECK(it.memory.report().evictions > 0);
}

TEST_SUITE_END();

TEST_CASE("late work on one stream reaches the host, and never a block's next user" *
          doctest::test_suite("gpu_streams") * doctest::skip(!on_gpu())) {
  Managed it({.budget = page});
  const Context context{Gpu(0)};
  const CurrentContext current(context);
  const auto slow = make_stream();
  const auto quick = make_stream();
  const auto fill_late = [&](DevicePointer block, unsigned char letter) {
    const CUhostFn pause = [](void*) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    };
    CUDA_CALL(cuLaunchHostFunc, slow.get(), pause, nullptr);
    CUDA_CALL(cuMemsetD8Async, block, letter, page, slow.get());
  };

  const ObjectId object = it.memory.create(page, "object");
  fill_late(it.memory.lock(object), 'o');
  it.memory.mark_dirty(object);
  it.memory.unlock(object);

  const DevicePointer first = it.memory.allocate(page, "first", slow.get());
  fill_late(first, '1');
  it.memory.free_lazily(first, slow.get());
  const DevicePointer second = it.memory.allocate(page, "second", quick.get());
  CUDA_CALL(cuMemsetD8Async, second, static_cast<unsigned char>('2'), page, quick.get());
  CUDA_CALL(cuCtxSynchronize);
  CHECK(second == first);
  CHECK(it.get(second, page) == page_of('2'));

  fill_late(second, '3');
  it.memory.free_lazily(second, slow.get());
  const DevicePointer back = it.memory.lock(object);
  CUDA_CALL(cuCtxSynchronize);
  CHECK(it.get(back, page) == page_of('o'));
}

}  // namespace gcache::test
