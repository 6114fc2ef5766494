// Finds good modes without trying every combination. It knows no GPU.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "bench/tune/sites.hpp"

namespace gcache::bench {

struct Candidate {
  // By the number of the site.
  std::map<std::size_t, unsigned> modes;
  // The percentage of an SM's storage that is asked for as shared memory.
  std::optional<int> carveout = {};

  bool operator==(const Candidate&) const = default;
};

struct Score {
  // Against the kernel as written.
  double time = 1;
  std::size_t accesses_changed = 0;
};

// Gives nothing for one that must not win.
using Judge = std::function<std::vector<std::optional<Score>>(const std::vector<Candidate>&)>;

// Each round tries every change of one site, and all that helped at once, and goes on from the
// best. Carve-outs come last. Of candidates that are about as fast it takes the smaller change.
Candidate search(const std::vector<Site>& sites, const Judge& judge);

}  // namespace gcache::bench
