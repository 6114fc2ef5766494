// Implements `gbench tune`, which finds the cache modes that make a user's own kernel faster, if
// any do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/variants.hpp"
#include "bench/harness.hpp"
#include "bench/tune/setup.hpp"
#include "bench/tune/sites.hpp"

namespace gcache::bench {

// The measurements of one version of the kernel.
struct KernelFigures {
  // The duration of one launch, in microseconds.
  Measurement time;
  unsigned registers = 0;
  // The theoretical occupancy: the fraction of an SM's threads that the kernel can have resident.
  double occupancy_limit = 0;
  std::optional<Counters> counters;
};

// A variant that the search ran.
struct TriedVariant {
  // A description such as "cs for all loads".
  std::string name;
  // The gain over the original, as in Comparison::change. It is std::nullopt if the variant's
  // output was wrong, and `note` then says where.
  std::optional<double> change;
  double noise = 0;
  std::string note;
  bool is_single_change = false;
};

// The result of tune().
struct Tuning {
  // Only the common fields are set, such as the GPU and the total time; see Harness::finish_report.
  Report head;
  std::vector<MemoryAccess> accesses;
  std::vector<TriedVariant> tried;
  // The number of variants that were not timed, because another had the same machine code.
  std::size_t duplicates = 0;
  std::string throttled;
  // See Runner::is_warm.
  bool is_warm = false;

  // These come from the confirming run, in which the original and the search's best candidate took
  // turns. If the search found no candidate, `after` is std::nullopt and `best` is empty.
  KernelFigures before;
  std::optional<KernelFigures> after;
  std::string best;
  double change = 0;
  // Whether the confirming run showed a gain beyond the noise, the default tolerance and the
  // timer's resolution.
  bool has_winner = false;

  // These are empty without a winner.
  std::vector<ModeRule> rules;
  std::optional<int> carveout;
  std::vector<SourceEdit> edits;
};

// Searches for the best modes, and confirms the result with fresh samples. Throws a usage error if
// `setup` does not fit the kernel, and an Error if the kernel faults or cannot reproduce its own
// output.
//
// If a launch times out, `on_hang` is called on another thread, and must end the process.
Tuning tune(const Options& options, const VariantSource& source, const LaunchSetup& setup,
            const std::function<void(const std::string& message)>& on_hang);

}  // namespace gcache::bench
