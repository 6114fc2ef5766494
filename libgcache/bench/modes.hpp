// gbench modes: access patterns against cache modes.
#pragma once

#include "bench/rig.hpp"
#include "bench/working_set.hpp"

namespace gcache::bench {

struct RowPlan {
  Choice choice;
  WorkingSet set;
  // The least that a launch is to last.
  double seconds = 250e-6;
};

// Times and checks each. Counters, if they are wanted, are read when all timing is done; if they
// cannot be, that is a warning.
std::vector<Row> measure_rows(Rig& rig, const std::vector<RowPlan>& plans);

Report run_modes(const Options& options, const std::vector<Choice>& choices,
                 const std::vector<WorkingSet>& sets);

}  // namespace gcache::bench
