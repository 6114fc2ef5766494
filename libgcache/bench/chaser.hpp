#pragma once

#include <array>

#include "bench/harness.hpp"
#include "gbench/arguments.hpp"

namespace gcache::bench {

// Measures load latency by pointer chasing, with the kernels of kernels/gbench/latency.cu in one
// mode and as much L1 as the GPU allows. Each experiment starts with flushed caches, waits for its
// result, and throws an Error if the chain ended in the wrong place.
class Chaser {
 public:
  // `bytes` is the most memory that any chain will span. The harness must have compiled the
  // "latency" program for `mode`. Both must outlive the Chaser.
  Chaser(Harness& harness, const Mode& mode, std::uint64_t bytes);

  // Builds the chain, follows it as `plan` says, and returns the mean cycles per timed load.
  double walk(const kernel::Chain& chain, const kernel::Walk& plan);

  // Returns the mean cycles per load on a chain that spans `bytes` and has one load in every
  // `stride_bytes`. An untimed first lap warms the caches. With `scattered`, each load goes to a
  // random sector of its stride.
  double second_lap(std::uint64_t bytes, unsigned stride_bytes, bool scattered = false);

  // Launches the take_turns kernel twice with nothing in between, to show who shares a cache and
  // whether it survives a launch. A launch has two blocks for each SM, which follow the same chain
  // one after another. Returns each launch's blocks in the order in which they ran.
  std::array<std::vector<kernel::Turn>, 2> take_turns_twice();

 private:
  void link(const kernel::Chain& chain);
  void check_end(const kernel::Chain& chain, unsigned steps, unsigned end) const;

  Harness& harness_;
  const Mode& mode_;
  Module module_;
  Buffer data_;
  std::optional<Texture> texture_;
  kernel::Source source_;
};

}  // namespace gcache::bench
