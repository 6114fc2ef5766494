#include "bench/modes.hpp"

#include "bench/advice.hpp"
#include "bench/counters.hpp"
#include "bench/variant.hpp"

namespace gcache::bench {
namespace {

Workload workload_for(Rig& rig, const RowPlan& plan) {
  // The last row's arrays are of other sizes, and the driver may need the room for code.
  rig.memory().release_lazy();
  const Pattern& pattern = *plan.choice.pattern;
  return {rig, pattern, plan.set.bytes_on(rig.gpu(), pattern), plan.seconds};
}

Row time_row(Rig& rig, const RowPlan& plan) {
  const Workload workload = workload_for(rig, plan);
  Row row;
  row.pattern = workload.pattern().name;
  row.set = plan.set.name();
  row.bytes = workload.layout().total_bytes();
  row.unit = unit_of(workload.pattern());

  std::list<Variant> variants;
  std::vector<Trial*> trials;
  for (const Mode* mode : plan.choice.modes) {
    const auto obstacle = workload.obstacle_to(*mode);
    row.cells.push_back({std::string(mode->name), {}, obstacle.value_or(""), {}});
    if (obstacle) continue;
    trials.push_back(&variants.emplace_back(workload, *mode));
    // A first launch also loads the code.
    variants.back().run();
  }
  Timings timings = rig.time(trials, rig.options().samples);
  row.throttled = timings.throttled;

  auto variant = variants.begin();
  auto samples = timings.seconds.begin();
  for (Cell& cell : row.cells) {
    if (!cell.note.empty()) continue;
    variant->check();
    for (double& sample : *samples) sample = variant->figure_for(sample);
    cell.value = summarize(*samples);
    ++variant, ++samples;
  }
  return row;
}

void add_counters(Rig& rig, Profiler& profiler, const RowPlan& plan, Row& row) {
  const Workload workload = workload_for(rig, plan);
  for (Cell& cell : row.cells) {
    const Mode& mode = mode_named(cell.mode);
    // The profiler sees only kernels.
    if (!cell.value || mode.setup == Mode::Setup::memcpy) continue;
    Variant variant(workload, mode);
    variant.run();
    cell.counters = profiler.measure(variant);
    cell.counters->requested_bytes = variant.counted_bytes();
  }
}

}  // namespace

std::vector<Row> measure_rows(Rig& rig, const std::vector<RowPlan>& plans) {
  const Options& options = rig.options();
  std::vector<Row> rows;
  for (const RowPlan& plan : plans) {
    options.on_progress("timing", rows.size(), plans.size());
    rows.push_back(time_row(rig, plan));
  }
  if (!options.counters) return rows;
  try {
    Profiler profiler(rig);
    for (std::size_t i = 0; i < plans.size(); ++i) {
      options.on_progress("reading counters", i, plans.size());
      add_counters(rig, profiler, plans[i], rows[i]);
    }
  } catch (const Error& error) {
    options.on_warning(std::string("cannot read the counters: ") + error.what());
  }
  return rows;
}

Report run_modes(const Options& options, const std::vector<Choice>& choices,
                 const std::vector<WorkingSet>& sets) {
  Rig rig(options, programs_of(choices));
  std::vector<RowPlan> plans;
  for (const Choice& choice : choices) {
    for (const WorkingSet& set : sets) plans.push_back({choice, set});
  }
  Report report;
  report.rows = measure_rows(rig, plans);
  report.summary = advise(report.rows);
  return rig.sign("modes", std::move(report));
}

}  // namespace gcache::bench
