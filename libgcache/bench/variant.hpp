#pragma once

#include <list>

#include "bench/workload.hpp"

namespace gcache::bench {

// A Trial that runs a workload in one cache mode.
class Variant final : public Trial {
 public:
  // The workload and the mode must outlive the Variant, and Workload::problem_with must have
  // returned std::nullopt for the mode. The amount of work is copied, so a later
  // Workload::set_amount has no effect on this Variant.
  Variant(const Workload& workload, const Mode& mode);

  void prepare() override;
  void run() override;
  void finish() override;

  // Checks the kernel's results, and throws an Error if they are wrong. For a pattern that stores,
  // it clears the output and checks one more launch. For other patterns, it checks the sum of all
  // launches so far.
  void check();

  // Returns the bytes that one launch counts for in the bandwidth.
  [[nodiscard]] double counted_bytes() const;

  // Converts the duration of one launch into a bandwidth or a latency, in the unit that unit_of()
  // gives for the pattern.
  [[nodiscard]] double figure_for(double seconds) const;

 private:
  CUtexObject add_texture(const kernel::Source& source, unsigned first_word, unsigned words,
                          std::size_t row_bytes = 0);
  void make_textures();
  void set_persistence(bool on) const;

  const Workload& workload_;
  Harness& harness_;
  const Mode& mode_;
  Module module_;
  CUfunction measured_;
  std::list<Texture> textures_;
  Sums sums_;
  kernel::Work work_;
  unsigned launches_ = 0;
};

// Raises the workload's amount of work until a launch in the default mode lasts about `seconds`, so
// that the overhead of starting and ending it matters little.
void calibrate(Workload& workload, double seconds);

}  // namespace gcache::bench
