#include <doctest/doctest.h>

#include "bench/variant.hpp"
#include "support/allocators.hpp"

namespace gcache::test {

using namespace bench;

TEST_CASE("every pattern's check notices wrong data, and work left undone" *
          doctest::test_suite("gpu_checks") * doctest::skip(!on_gpu())) {
  Options options;
  options.cache.toolkit = Settings::from_environment().toolkit;
  options.on_warning = [](const std::string& message) { MESSAGE(message); };
  Harness harness(options, programs_of(choose({}, {"default"})));
  for (const Pattern& pattern : all_patterns()) {
    CAPTURE(pattern.name);
    Workload workload(harness, pattern, 1 << 20);
    calibrate(workload, 1e-4);
    Variant sound(workload, all_modes().front());
    sound.run();
    CHECK_NOTHROW(sound.check());

    // A variant copies the work when it is made; this one will have a block too few.
    auto& work = const_cast<kernel::Work&>(workload.work());
    if (pattern.stores) {
      const unsigned blocks =
          std::exchange(work.blocks, work.outputs * work.tiles / work.steps - 1);
      CHECK_THROWS_AS(Variant(workload, all_modes().front()).check(), Error);
      work.blocks = blocks;
    }
    if (pattern.loads) {
      harness.fill_with_zeros(work.data.address, 1024);
      sound.run();
      CHECK_THROWS_AS(sound.check(), Error);
    }
  }
}

}  // namespace gcache::test
