#include "session/journal.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

#include "cache/compilation.hpp"
#include "session/variables.hpp"

namespace gcache::test {
namespace {

RunTotals totals_of(const std::vector<Event>& events) {
  const Journal journal;
  setenv(journal_variable, journal.path().c_str(), 1);
  for (const Event& event : events) add_to_journal(event);
  unsetenv(journal_variable);
  return journal.totals();
}

}  // namespace

TEST_CASE("in the journal a stage is used, but is no compile") {
  const Label stage{"cicc stage", "k.cu", "sm_90"};
  Event hit{Outcome::hit, {"nvcc", "k.cu", "sm_90"}, "k.cu", EntryId{1}, "f.h changed", "", 7};
  hit.stages = {EntryId{2}};
  const RunTotals totals = totals_of({{Outcome::miss, stage, "k.cu", EntryId{3}, "it is new"},
                                      {Outcome::miss, stage, "k.cu"},
                                      {Outcome::hit, stage, "k.cu", EntryId{4}, "", "", 100},
                                      hit});
  CHECK(totals.hits == 1);
  CHECK(totals.misses + totals.uncached + totals.unstored == 0);
  CHECK(totals.milliseconds_saved == 7);
  CHECK(totals.shortfall.compiles == 0);
  CHECK(totals.used_ids.size() == 1);
  CHECK((totals.used_stages == std::set{EntryId{2}, EntryId{3}, EntryId{4}}));
}

TEST_CASE("a compile that fails is no shortfall") {
  const RunTotals totals = totals_of(
      {{Outcome::uncached, {"nvrtc", "", ""}, "probe.cu", {}, "it failed", uncached::failed},
       {Outcome::miss, {"gcc", "", ""}, "a.c", EntryId{1}, "a.h changed"},
       {Outcome::uncached, {"clang", "", ""}, "b.c", {}, "__TIME__", uncached::clock},
       {Outcome::miss, {"nvcc", "", ""}, "k.cu", EntryId{2}, "k.h changed"}});
  CHECK(totals.misses == 2);
  CHECK(totals.uncached == 2);
  CHECK(totals.shortfall.compiles == 3);
  CHECK(totals.shortfall.first_cause == "a.c: a.h changed");
}

}  // namespace gcache::test
