// `gbench tune`: the cache modes that make a user's own kernel faster, if any do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/variants.hpp"
#include "bench/rig.hpp"
#include "bench/tune/setup.hpp"
#include "bench/tune/sites.hpp"

namespace gcache::bench {

// Of one launch, in microseconds.
struct KernelFigures {
  Measurement time;
  unsigned registers = 0;
  // The share of an SM's threads that it can have.
  double occupancy_limit = 0;
  std::optional<Counters> counters;
};

struct TriedVariant {
  // "cs for all loads".
  std::string name;
  // As in Comparison. Absent if its output was wrong; the note then says where.
  std::optional<double> change;
  double noise = 0;
  std::string note;
  bool is_single_change = false;
};

struct Tuning {
  // Has the GPU, and how long it all took.
  Report head;
  std::vector<MemoryAccess> accesses;
  std::vector<TriedVariant> tried;
  // Not timed, as their machine code was that of another.
  std::size_t duplicates = 0;
  std::string throttled;

  // From the last run, in which the original and the best of the search took turns.
  KernelFigures before;
  std::optional<KernelFigures> after;
  std::string best;
  double change = 0;
  bool has_winner = false;

  // These are empty without a winner.
  std::vector<ModeRule> rules;
  std::optional<int> carveout;
  std::vector<SourceEdit> edits;
};

// `on_hang` is called on another thread, and has to end the process.
Tuning tune(const Options& options, const VariantSource& source, const LaunchSetup& setup,
            const std::function<void(const std::string& message)>& on_hang);

}  // namespace gcache::bench
