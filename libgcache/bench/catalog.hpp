// The access patterns and cache modes that gbench knows.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gcache::bench {

struct Pattern {
  // What its items run over.
  enum class Shape { array, random_places, stream, chain };

  // Also of its source in kernels/gbench.
  std::string_view name;
  std::string_view summary;
  Shape shape = Shape::array;
  bool loads = true;
  bool stores = false;
  unsigned access_bytes = 4;
  // From one item to the next, for Shape::array.
  unsigned stride_bytes = 4;
  // What an item counts for in GB/s.
  unsigned counted_bytes = 4;
  // A block's turns on a large set; a multiple of its kernel's fetches in flight. With few, the
  // running blocks work on neighbouring addresses, which DRAM serves fastest.
  unsigned steps = 8;
};

struct Mode {
  // What is done besides the choice of instructions.
  enum class Setup { none, most_l1, least_l1, persist, memcpy };

  std::string_view name;
  // How to get it in one's own code, for one access.
  std::string_view in_code;
  // The macros of kernels/gbench/access.cuh.
  std::string_view load = {};
  std::string_view store = {};
  std::string_view texture = {};
  Setup setup = Setup::none;

  // The same, and the compiler flag that does it for all accesses if there is one.
  [[nodiscard]] std::string recipe() const;
};

std::span<const Pattern> all_patterns();
// The first is the default.
std::span<const Mode> all_modes();
// These throw a usage error that lists the known names.
const Pattern& pattern_named(std::string_view name);
const Mode& mode_named(std::string_view name);

bool applies(const Mode& mode, const Pattern& pattern);

struct Choice {
  const Pattern* pattern = nullptr;
  // The first is the baseline.
  std::vector<const Mode*> modes;
};

// The named patterns, each with the default and those named modes that apply to it. No names means
// all; "cg" means ld.cg and st.cg, and "tex" all textures. Throws a usage error if that leaves
// nothing.
std::vector<Choice> choose(const std::vector<std::string>& pattern_names,
                           const std::vector<std::string>& mode_names);

}  // namespace gcache::bench
