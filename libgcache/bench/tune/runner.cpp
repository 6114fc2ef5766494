#include "bench/tune/runner.hpp"

#include <array>
#include <cstdio>

#include "base/units.hpp"
#include "bench/tune/watchdog.hpp"

namespace gcache::bench {
namespace {

// A mode can make a kernel many times slower.
constexpr double patience = 30;

std::string format_small(double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.2g", value);
  return text.data();
}

}  // namespace

Runner::Loaded::Loaded(Runner& runner, const std::string& cubin, std::string name,
                       std::optional<int> carveout)
    : runner_(runner),
      name_(std::move(name)),
      module_(cubin),
      function_(module_.function(runner.symbol_.c_str())) {
  if (carveout) set_carveout(function_, *carveout);
}

void Runner::Loaded::prepare() {
  runner_.data_.restore_outputs(module_);
  runner_.rig_.flush_caches();
  if (!runner_.setup_.warm) return;
  run();
  runner_.data_.restore_outputs(module_);
}

void Runner::Loaded::run() {
  LaunchShape shape = runner_.setup_.shape;
  shape.stream = runner_.rig_.stream();
  launch_shaped(function_, shape, runner_.data_.arguments());
}

unsigned Runner::Loaded::registers() const {
  return attribute_of(function_, CU_FUNC_ATTRIBUTE_NUM_REGS);
}

double Runner::Loaded::occupancy_limit() const {
  const LaunchShape& shape = runner_.setup_.shape;
  const auto threads = static_cast<int>(shape.block.x * shape.block.y * shape.block.z);
  int blocks = 0;
  CUDA_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function_, threads,
            std::size_t{shape.shared_bytes});
  const int warps = blocks * ((threads + 31) / 32);
  return 32.0 * warps /
         runner_.rig_.gpu().attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
}

Runner::Runner(Rig& rig, const LaunchSetup& setup, const ptx::Unit& unit, std::string symbol,
               const std::string& cubin, OnHang on_hang)
    : rig_(rig),
      setup_(setup),
      symbol_(std::move(symbol)),
      on_hang_(std::move(on_hang)),
      original_(*this, cubin, "the kernel"),
      data_(rig, setup, unit, original_.module()) {
  run_once(original_);
  if (!data_.keep_as_expected(original_.module())) {
    rig.options().on_warning(
        "the kernel changes none of its buffers, so no variant's output can be checked; are its "
        "inputs all zero?");
  }
  if (const std::string flaw = check(original_); !flaw.empty()) {
    throw Error("the kernel does not repeat its own output: " + flaw +
                "; give a larger --tolerance, or name the argument with --unchecked");
  }
  guarded(original_.name(), 2 * setup.timeout_seconds,
          [&] { seconds_ = rig.time({&original_}, 1).seconds[0][0]; });
}

void Runner::guarded(const std::string& name, double seconds,
                     const std::function<void()>& launches) const {
  const Watchdog watchdog(seconds, [&] {
    on_hang_(name + " has not ended after " + format_seconds(seconds) +
             "; check its arguments, or give a longer --timeout");
  });
  try {
    launches();
    CUDA_CALL(cuStreamSynchronize, rig_.stream());
  } catch (const Error&) {
    // A fault makes every later call fail in the same way.
    const CUresult fault = CUDA_TRY(cuStreamSynchronize, rig_.stream());
    if (fault == CUDA_SUCCESS) throw;
    const char* cause = "an unknown fault";
    CUDA_TRY(cuGetErrorString, fault, &cause);
    throw Error(name + " faulted (" + cause +
                "); check the buffers' counts, the ranges of indices, the grid and --shared");
  }
}

void Runner::run_once(Loaded& variant) {
  data_.restore_all(variant.module());
  guarded(variant.name(), std::max(setup_.timeout_seconds, patience * seconds_),
          [&] { variant.run(); });
}

std::string Runner::check(Loaded& variant) {
  run_once(variant);
  const auto [where, size] = data_.difference(variant.module());
  if (size <= setup_.tolerance) return {};
  data_.restore_all(variant.module());
  return where + " differs by " + format_small(size);
}

Timings Runner::time(const std::vector<Trial*>& trials, unsigned samples) {
  // The first of a round finds the GPU idle, and would pay for the host's part of its launch.
  std::vector<Trial*> all{trials.front()};
  all.insert(all.end(), trials.begin(), trials.end());
  // Restoring and flushing take time too.
  const double round = static_cast<double>(all.size()) * (seconds_ + 0.01);
  Timings timings;
  guarded("a variant", setup_.timeout_seconds + patience * samples * round,
          [&] { timings = rig_.time(all, samples); });
  timings.seconds.erase(timings.seconds.begin());
  return timings;
}

}  // namespace gcache::bench
