#pragma once

#include <array>

#include "bench/rig.hpp"
#include "gbench/arguments.hpp"

namespace gcache::bench {

// Runs the kernels of kernels/gbench/latency.cu in one mode, with as much L1 as the GPU gives. Each
// experiment starts with the caches flushed, and throws if a chain ended in the wrong place.
class Chaser {
 public:
  // `bytes` is the most that a chain will span.
  Chaser(Rig& rig, const Mode& mode, std::uint64_t bytes);

  // Cycles a load.
  double walk(const kernel::Chain& chain, const kernel::Walk& plan);
  // The same, once a lap over `bytes` with one load in each `stride_bytes` has warmed the caches.
  double second_lap(std::uint64_t bytes, unsigned stride_bytes, bool scattered = false);

  // Two launches with nothing between them. Each has two blocks for each SM, in the order in which
  // they ran.
  std::array<std::vector<kernel::Turn>, 2> take_turns_twice();

 private:
  void link(const kernel::Chain& chain);
  void check_end(const kernel::Chain& chain, unsigned steps, unsigned end) const;

  Rig& rig_;
  const Mode& mode_;
  Module module_;
  Buffer data_;
  std::optional<Texture> texture_;
  kernel::Source source_;
};

}  // namespace gcache::bench
