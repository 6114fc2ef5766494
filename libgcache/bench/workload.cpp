#include "bench/workload.hpp"

#include <algorithm>
#include <bit>

#include "base/units.hpp"
#include "bench/variant.hpp"

namespace gcache::bench {
namespace {

using Shape = Pattern::Shape;

// On a set that fits L1, a block must run long, or starting blocks is the bottleneck.
constexpr std::uint64_t small_set_bytes = 1 << 20;
constexpr unsigned small_set_steps = 128;
constexpr unsigned min_chain_steps = 1024;
// The items of a launch are numbered in 32 bits.
constexpr double max_random_turns = 1 << 23;
constexpr double max_turns = 1 << 30;
constexpr std::uint64_t beyond_l2_factor = 4;

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

Workload::Workload(Rig& rig, const Pattern& pattern, std::uint64_t bytes, double seconds)
    : rig_(rig), pattern_(pattern), layout_(layout_of(pattern, bytes)) {
  const auto add_array = [&](unsigned words, const char* label) {
    const DevicePointer start =
        buffers_.emplace_back(rig.memory(), std::size_t{4} * words, label, rig.stream()).pointer();
    rig.fill_with_data(start, words);
    return start;
  };
  work_.data.words = layout_.words;
  work_.data.row_shift = layout_.row_shift;
  if (pattern.loads) work_.data.address = add_array(layout_.words, "input");
  if (pattern.stores) {
    // Blocks that store to one line at once queue up or merge, as in no real kernel. Every store
    // goes to L2 anyway, so a small output may as well fill more of it.
    const std::uint64_t fitting = rig.gpu().l2_bytes() / 4 / layout_.array_bytes();
    work_.outputs = std::max(1U, std::bit_floor(static_cast<unsigned>(fitting)));
    work_.out = add_array(work_.outputs * layout_.words, "output");
  }
  work_.tiles =
      static_cast<unsigned>(layout_.array_bytes() / pattern.stride_bytes / kernel::block_threads);
  if (pattern.shape == Shape::stream) {
    work_.stream.words =
        static_cast<unsigned>(round_up(beyond_l2_factor * rig.gpu().l2_bytes(), 256 << 20) / 4);
    work_.stream.address = add_array(work_.stream.words, "stream");
    work_.tiles = work_.stream.words / kernel::block_threads;
  }
  if (pattern.shape == Shape::chain) {
    const Module module = rig.load({pattern.name, all_modes().front()});
    launch(module.function("link"), rig.full_grid(), rig.stream(), work_);
    CUDA_CALL(cuStreamSynchronize, rig.stream());
  }
  calibrate(seconds);
}

void Workload::set_amount(double turns) {
  const bool is_random = pattern_.shape == Shape::random_places;
  auto count =
      static_cast<std::uint64_t>(std::min(turns, is_random ? max_random_turns : max_turns));
  if (pattern_.shape == Shape::chain) {
    // Every launch takes the same paths. Unless they cover the set, they alone would be cached; and
    // a set that fits L2 must be covered from each of its halves, wherever the blocks land.
    std::uint64_t laps = exceeds_caches() ? 0 : 2;
    if (layout_.total_bytes() <= rig_.gpu().l2_bytes() / 2) laps = 8;
    count = std::max(count, laps * layout_.words / kernel::line_words);
    work_.blocks = rig_.gpu().sm_count();
    work_.steps = std::max(min_chain_steps, static_cast<unsigned>(count / work_.blocks));
    return;
  }
  const bool runs_from_l1 = layout_.total_bytes() <= small_set_bytes && !pattern_.stores &&
                            pattern_.shape != Shape::stream;
  work_.steps = runs_from_l1 ? small_set_steps : pattern_.steps;
  count = std::max<std::uint64_t>(
      count, is_random ? rig_.full_grid().blocks * work_.steps : work_.outputs * work_.tiles);
  // Long blocks come in whole waves, so that no SM idles at the end.
  const std::uint64_t wave = runs_from_l1 ? rig_.full_grid().blocks : 1;
  work_.blocks = static_cast<unsigned>(round_up(count, work_.steps * wave) / work_.steps);
  if (is_random) work_.tiles = work_.blocks * work_.steps;
  work_.tiles_reciprocal = (std::uint64_t{1} << 63) / work_.tiles + 1;
}

void Workload::calibrate(double seconds) {
  set_amount(0);
  // The first try is mostly the cost of a launch, so it falls short.
  for (int attempt = 0; attempt < 3; ++attempt) {
    Variant variant(*this, all_modes().front());
    const double took = rig_.time({&variant}, 2).seconds.front().back();
    if (took > 0.8 * seconds) return;
    set_amount(static_cast<double>(work_.blocks) * work_.steps * seconds / took);
  }
}

bool Workload::exceeds_caches() const {
  return layout_.total_bytes() >= beyond_l2_factor * rig_.gpu().l2_bytes();
}

std::optional<std::string> Workload::obstacle_to(const Mode& mode) const {
  const Gpu& gpu = rig_.gpu();
  if (mode.setup == Mode::Setup::persist &&
      gpu.attribute(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE) == 0) {
    return "this GPU has no L2 persistence";
  }
  if (mode.setup == Mode::Setup::memcpy && !exceeds_caches()) return "too short to time";
  if (mode.texture.empty()) return std::nullopt;
  std::size_t limit = 0;
  if (mode.texture == "matrix") {
    limit = std::size_t{4} * gpu.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)
            << layout_.row_shift;
  } else {
    CUDA_CALL(cuDeviceGetTexture1DLinearMaxWidth, &limit, CU_AD_FORMAT_UNSIGNED_INT32,
              pattern_.access_bytes / 4, gpu.handle());
    limit *= pattern_.access_bytes;
    if (mode.texture == "pair" && pattern_.shape != Shape::stream) limit *= 2;
  }
  if (layout_.array_bytes() <= limit) return std::nullopt;
  return "holds at most " + format_size(limit);
}

const char* unit_of(const Pattern& pattern) {
  return pattern.shape == Shape::chain ? "ns" : "GB/s";
}

}  // namespace gcache::bench
