#pragma once

#include <list>
#include <optional>

#include "bench/harness.hpp"
#include "bench/working_set.hpp"
#include "gbench/arguments.hpp"

namespace gcache::bench {

// Owns a pattern's arrays on the device, and records how much work one launch does on them. All
// modes of a row share one Workload.
class Workload {
 public:
  // Allocates and fills the arrays for a working set of about `bytes`. The harness and the pattern
  // must outlive the Workload. Throws OutOfMemory if the arrays do not fit.
  Workload(Harness& harness, const Pattern& pattern, std::uint64_t bytes);

  // Sets the work of one launch to about `turns`, which is the number of blocks times the steps of
  // each. A pattern that runs over an array always covers it at least once.
  void set_amount(double turns);

  [[nodiscard]] Harness& harness() const { return harness_; }
  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const kernel::Work& work() const { return work_; }

  // Returns whether the data is so much larger than L2 that the caches do not help a single pass
  // over it.
  [[nodiscard]] bool exceeds_caches() const;

  // Returns why the mode cannot be measured on this GPU with this data, or std::nullopt if it can.
  [[nodiscard]] std::optional<std::string> problem_with(const Mode& mode) const;

 private:
  Harness& harness_;
  const Pattern& pattern_;
  Layout layout_;
  std::list<Buffer> buffers_;
  kernel::Work work_;
};

// Returns the unit of the pattern's results: "ns" per load for a chain, and otherwise "GB/s".
const char* unit_of(const Pattern& pattern);

}  // namespace gcache::bench
