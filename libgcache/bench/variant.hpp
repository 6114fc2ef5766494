#pragma once

#include <list>

#include "bench/workload.hpp"

namespace gcache::bench {

// A workload in one mode.
class Variant final : public Trial {
 public:
  Variant(const Workload& workload, const Mode& mode);

  void prepare() override;
  void run() override;
  void finish() override;

  // Throws if a result is wrong. For a pattern that stores, it makes one more launch, into a wiped
  // output; for the others it covers every launch so far.
  void check();

  // Of one launch.
  [[nodiscard]] double counted_bytes() const;
  // In the unit of unit_of.
  [[nodiscard]] double figure_for(double seconds) const;

 private:
  CUtexObject add_texture(const kernel::Source& source, unsigned first_word, unsigned words,
                          std::size_t row_bytes = 0);
  void make_textures();
  void set_persistence(bool on) const;

  const Workload& workload_;
  Rig& rig_;
  const Mode& mode_;
  Module module_;
  CUfunction measured_;
  std::list<Texture> textures_;
  Sums sums_;
  kernel::Work work_;
  unsigned launches_ = 0;
};

}  // namespace gcache::bench
