#include "bench/tune/search.hpp"

#include <algorithm>

namespace gcache::bench {
namespace {

constexpr int max_rounds = 4;
// Both are fractions of the run time. A step of the search must gain at least least_step, and a
// difference below `tie` counts as none.
constexpr double least_step = 0.01;
constexpr double tie = 0.004;

struct Scored {
  Candidate candidate;
  Score score;
};

std::vector<Scored> scored(const std::vector<Candidate>& candidates, const Judge& judge) {
  const std::vector<std::optional<Score>> scores = judge(candidates);
  std::vector<Scored> results;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (scores.at(i)) results.push_back({candidates[i], *scores[i]});
  }
  return results;
}

// Returns `present` unless a result is faster by the fraction `step`. Among those that tie for
// fastest, it returns the one that changes the fewest accesses.
Scored best_of(const std::vector<Scored>& results, const Scored& present, double step) {
  double fastest = present.score.time;
  for (const Scored& result : results) fastest = std::min(fastest, result.score.time);
  if (fastest >= present.score.time * (1 - step)) return present;
  const Scored* best = nullptr;
  for (const Scored& result : results) {
    if (result.score.time > fastest * (1 + tie)) continue;
    if (best == nullptr || result.score.accesses_changed < best->score.accesses_changed)
      best = &result;
  }
  return best != nullptr ? *best : present;
}

unsigned mode_at(const Candidate& candidate, std::size_t site) {
  const auto found = candidate.modes.find(site);
  return found == candidate.modes.end() ? 0 : found->second;
}

Candidate with_mode(Candidate candidate, std::size_t site, unsigned mode) {
  candidate.modes[site] = mode;
  if (mode == 0) candidate.modes.erase(site);
  return candidate;
}

Scored improve(const Scored& present, const std::vector<Site>& sites, const Judge& judge) {
  std::vector<Candidate> neighbours;
  for (std::size_t site = 0; site < sites.size(); ++site) {
    for (unsigned mode = 0; mode <= sites[site].mode_count(); ++mode) {
      if (mode != mode_at(present.candidate, site))
        neighbours.push_back(with_mode(present.candidate, site, mode));
    }
  }
  std::vector<Scored> results = scored(neighbours, judge);
  Candidate all_that_helped = present.candidate;
  for (std::size_t site = 0; site < sites.size(); ++site) {
    if (sites[site].is_whole_kernel()) continue;
    std::vector<Scored> own;
    std::ranges::copy_if(results, std::back_inserter(own), [&](const Scored& result) {
      return mode_at(result.candidate, site) != mode_at(present.candidate, site);
    });
    all_that_helped =
        with_mode(all_that_helped, site, mode_at(best_of(own, present, tie).candidate, site));
  }
  for (Scored& result : scored({all_that_helped}, judge)) results.push_back(std::move(result));
  return best_of(results, present, least_step);
}

// Removes each change that gains no more than a tie, so that no useless edit is advised.
Scored simplify(Scored best, const Judge& judge) {
  const Scored whole = best;
  for (const auto& [site, mode] : whole.candidate.modes) {
    for (Scored& without : scored({with_mode(best.candidate, site, 0)}, judge)) {
      if (without.score.time <= whole.score.time * (1 + tie)) best = std::move(without);
    }
  }
  return best;
}

}  // namespace

Candidate search(const std::vector<Site>& sites, const Judge& judge) {
  Scored best;
  for (int round = 0; round < max_rounds; ++round) {
    Scored next = improve(best, sites, judge);
    if (next.candidate == best.candidate) break;
    best = std::move(next);
  }
  best = simplify(best, judge);
  std::vector<Candidate> carveouts;
  for (const int percent : {0, 25, 50, 75, 100})
    carveouts.push_back({best.candidate.modes, percent});
  return best_of(scored(carveouts, judge), best, least_step).candidate;
}

}  // namespace gcache::bench
