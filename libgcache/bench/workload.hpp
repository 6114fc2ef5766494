#pragma once

#include <list>
#include <optional>

#include "bench/rig.hpp"
#include "bench/working_set.hpp"
#include "gbench/arguments.hpp"

namespace gcache::bench {

// A pattern's data on the device, and how much work a launch does on it.
class Workload {
 public:
  // A launch in the default mode is made to last about `seconds`, so that its start and end count
  // for little. It goes over an array at least once.
  Workload(Rig& rig, const Pattern& pattern, std::uint64_t bytes, double seconds);

  [[nodiscard]] Rig& rig() const { return rig_; }
  [[nodiscard]] const Pattern& pattern() const { return pattern_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const kernel::Work& work() const { return work_; }
  // Large enough that the caches do not matter to a single pass.
  [[nodiscard]] bool exceeds_caches() const;
  // Why this GPU cannot run the mode on this data, if it cannot.
  [[nodiscard]] std::optional<std::string> obstacle_to(const Mode& mode) const;

 private:
  void set_amount(double turns);
  void calibrate(double seconds);

  Rig& rig_;
  const Pattern& pattern_;
  Layout layout_;
  std::list<Buffer> buffers_;
  kernel::Work work_;
};

const char* unit_of(const Pattern& pattern);

}  // namespace gcache::bench
