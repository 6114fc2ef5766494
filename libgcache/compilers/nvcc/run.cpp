// Tells what nvcc made from what it was given.
#include "compilers/nvcc/run.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cache/limits.hpp"
#include "compilers/nvcc/facts.hpp"

namespace gcache {
namespace {

// What a stage's ptxas would have been seen to do with its two files.
void stand_in_for_stage(Program& ptxas) {
  const std::vector<std::string> words(ptxas.words.begin() + 1, ptxas.words.end());
  const PtxasCommand command(ptxas.file.name, words);
  for (const std::string& input : command.inputs) {
    ptxas.observations.push_back(
        {{Access::read, 0, 0, ptxas.file.time, stamp_of(input).value_or(Stamp())}, input});
  }
  ptxas.observations.push_back(
      {{Access::write, 0, 0, ptxas.file.time, {.mode = S_IFREG}}, command.output});
}

struct Written {
  std::string name;
  std::int64_t first_time = INT64_MAX;
  bool was_opened = false;
};

// By tidy path.
std::map<std::string, Written> written_files(const std::vector<Observation>& observations) {
  std::map<std::string, Written> files;
  for (const Observation& seen : observations) {
    if (seen.access != Access::write || seen.error != 0) continue;
    Written& file = files[tidy_path(seen.name)];
    file.name = seen.name;
    file.first_time = std::min(file.first_time, seen.time);
    file.was_opened = file.was_opened || seen.stamp.mode != 0;
  }
  return files;
}

void keep_if_telling(NvccRun& run, const std::string& path) {
  auto* kind = path.ends_with(".ii")          ? &run.preprocessed
               : path.ends_with(".ptx")       ? &run.ptx
               : path.ends_with(".module_id") ? &run.module_ids
                                              : nullptr;
  if (kind != nullptr) kind->push_back(read_file(path, limits::entry_bytes));
}

}  // namespace

NvccRun examine_run(Tree tree, std::vector<Output> streams, const NvccOutputs& outputs,
                    const std::string& scratch) {
  if (!tree.blind_spot.empty()) throw Uncacheable(uncached::unobserved, tree.blind_spot);
  for (Program& program : tree.programs) {
    if (program.was_served) stand_in_for_stage(program);
    // It talks to the driver. What it finds is a fact.
    if (base_name(program.file.name) == device_query_program) program.observations.clear();
  }
  NvccRun run;
  run.needs = needs_of(tree.programs);
  run.programs = std::move(tree.programs);
  run.stages = served_stages(scratch);

  const Root own{"scratch", tidy_path(scratch)};
  const std::map<std::string, Written> written = written_files(run.needs.observations);
  std::vector<Stamp> made;
  for (const auto& [path, file] : written) {
    const auto stamp = stamp_of(path);
    if (stamp) keep_if_telling(run, path);
    if (own.holds(path) || tree.spared.contains(file.name) || (!stamp && file.was_opened)) continue;
    auto output = stamp ? outputs.at(path) : std::nullopt;
    if (!output) throw Uncacheable(uncached::side_effect, "the compiler wrote " + file.name);
    output->bytes = read_file(path, limits::entry_bytes);
    run.outputs.push_back(std::move(*output));
    made.push_back(*stamp);
  }
  // The order of their paths would make two machines' entries differ.
  std::sort(run.outputs.begin(), run.outputs.end(), [](const Output& a, const Output& b) {
    return std::tie(a.role, a.name) < std::tie(b.role, b.name);
  });
  run.outputs.insert(run.outputs.end(), streams.begin(), streams.end());

  const std::string working_folder = tidy_path(".");
  const Stamp working_stamp = stamp_of(".").value_or(Stamp());
  std::erase_if(run.needs.observations, [&](const Observation& seen) {
    if (seen.access == Access::variable || seen.access == Access::escape) return false;
    if (seen.access == Access::write) return true;
    const std::string path = seen.name.starts_with('/')
                                 ? tidy_path(seen.name)
                                 : tidy_path(working_folder + "/" + seen.name);
    const auto file = written.find(path);
    if (file != written.end() && seen.read_a_file() && seen.time < file->second.first_time) {
      throw Uncacheable(uncached::side_effect, "the compiler overwrote its input " + seen.name);
    }
    return file != written.end() || own.holds(path) ||
           (seen.access == Access::probe && seen.stamp.same_file(working_stamp)) ||
           std::any_of(made.begin(), made.end(),
                       [&](const Stamp& stamp) { return stamp.same_file(seen.stamp); });
  });
  return run;
}

}  // namespace gcache
