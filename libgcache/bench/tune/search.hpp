// A greedy search for good cache modes, which avoids trying every combination. It makes no GPU
// calls itself: all measuring is left to a Judge.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "bench/tune/sites.hpp"

namespace gcache::bench {

// One assignment of cache modes to a kernel. An empty Candidate is the kernel as written.
struct Candidate {
  // Maps the index of a site to its mode, numbered as for Site::rule. Other sites are unchanged.
  std::map<std::size_t, unsigned> modes;
  // The percentage of an SM's storage that is asked for as shared memory.
  std::optional<int> carveout = {};

  bool operator==(const Candidate&) const = default;
};

struct Score {
  // The run time, as a multiple of that of the kernel as written.
  double time = 1;
  std::size_t accesses_changed = 0;
};

// Scores a batch of candidates, and returns one result for each, in order. The result is
// std::nullopt for a candidate that must not win, such as one with wrong output.
using Judge = std::function<std::vector<std::optional<Score>>(const std::vector<Candidate>&)>;

// Returns the best candidate found, which is empty if nothing helped.
//
// Each round tries every change to a single site, and then all the helpful changes together. The
// next round starts from the best of these. Carve-outs are tried last. Among candidates that are
// about equally fast, the one that changes the fewest accesses wins.
Candidate search(const std::vector<Site>& sites, const Judge& judge);

}  // namespace gcache::bench
