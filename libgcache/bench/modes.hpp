// Implements `gbench modes`, which times each access pattern in each cache mode.
#pragma once

#include "bench/harness.hpp"
#include "bench/working_set.hpp"

namespace gcache::bench {

// What to measure for one row of a report.
struct RowPlan {
  Choice choice;
  WorkingSet set;
  // How long one launch should last at least. See calibrate().
  double seconds = 250e-6;
};

// Times each plan and checks the kernels' results. The harness must have compiled the plans'
// programs. Throws an Error if a result is wrong.
//
// If Options::counters is set, the counters are read after all timing is done. A failure to read
// them is only a warning.
std::vector<Row> measure_rows(Harness& harness, const std::vector<RowPlan>& plans);

// Measures every choice on every working set, and adds advice as the report's summary. Throws
// OutOfMemory if a working set does not fit on the GPU.
Report run_modes(const Options& options, const std::vector<Choice>& choices,
                 const std::vector<WorkingSet>& sets);

}  // namespace gcache::bench
