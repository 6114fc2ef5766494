#include "json.hpp"

#include "cache/outcome.hpp"
#include "json_values.hpp"
#include "ptx/modes.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

void print_object(const Json& object) { print(document(object)); }

// An item a line, so that a long list needs little memory.
template <class Item, class Convert>
void print_array(const std::vector<Item>& items, Convert convert) {
  std::string text = "[";
  for (const Item& item : items) {
    text += &item == items.data() ? "\n  " : ",\n  ";
    text += dump(convert(item), -1);
    if (text.size() > 1 << 16) print(std::exchange(text, {}));
  }
  print(text + (items.empty() ? "]\n" : "\n]\n"));
}

}  // namespace

void print_json(const std::map<std::string, std::string>& variables) { print_object(variables); }

std::string closing_json(const RunTotals& totals, std::uint64_t added) {
  return dump({{"hits", totals.hits},
               {"misses", totals.misses},
               {"uncached", totals.uncached},
               {"seconds_saved", static_cast<double>(totals.milliseconds_saved) / 1000},
               {"added", added}},
              -1);
}

void print_json(const Status& status) {
  print_object({{"enabled", status.enabled},
                {"folder", status.folder},
                {"entries", status.entries},
                {"bytes", status.bytes},
                {"max_bytes", status.max_bytes},
                {"hits", status.hits},
                {"misses", status.misses},
                {"uncached", status.uncached},
                {"errors", status.errors},
                {"stage_hits", status.stage_hits},
                {"stage_misses", status.stage_misses},
                {"remote", or_null(status.remote)},
                {"remote_paused", status.remote_paused},
                {"remote_hits", status.remote_hits},
                {"remote_uploads", status.remote_uploads},
                {"seconds_saved", status.seconds_saved},
                {"uncached_reasons", status.uncached_reasons}});
}

void print_json_enabled(bool enabled) { print_object({{"enabled", enabled}}); }

void print_json(const Tally& flushed) {
  print_object({{"entries", flushed.entries}, {"bytes", flushed.bytes}});
}

void print_json(const std::vector<FileLoad>& loads) {
  print_array(loads, [](const FileLoad& load) {
    return Json{{"file", load.file},          {"entries", load.loaded.entries},
                {"added", load.loaded.added}, {"evicted", load.loaded.evicted.entries},
                {"skipped", load.skipped},    {"error", or_null(load.error)}};
  });
}

void print_json(const std::string& file, const Written& written) {
  print_object({{"file", file},
                {"entries", written.entries},
                {"bytes", written.bytes},
                {"damaged", written.damaged},
                {"may_lose_races", written.may_lose_races}});
}

void print_json(const std::string& file, const Retargeted& retargeted) {
  const auto json_of_skipped = [](const Retargeted::Skipped& skipped) -> Json {
    return {{"id", skipped.entry.id},
            {"compiler", skipped.entry.compiler},
            {"name", skipped.entry.name},
            {"arch", skipped.arch},
            {"reason", skipped.reason}};
  };
  print_object({{"file", file},
                {"entries", retargeted.written.entries},
                {"bytes", retargeted.written.bytes},
                {"added", retargeted.added},
                {"compile_seconds", retargeted.compile_seconds},
                {"skipped", array_of(retargeted.skipped, json_of_skipped)}});
}

void print_json(const std::vector<EntryInfo>& entries) {
  print_array(entries, [](const EntryInfo& entry) {
    return Json{{"id", entry.id},       {"compiler", entry.compiler},
                {"archs", entry.archs}, {"name", entry.name},
                {"bytes", entry.bytes}, {"compile_seconds", entry.compile_seconds}};
  });
}

void print_json(const Verified& verified) {
  Json object{{"entries", verified.entries}, {"damaged", verified.damaged}};
  if (verified.signed_entries > 0) object["signed"] = verified.signed_entries;
  print_object(object);
}

void print_json_files(const std::vector<std::string>& paths) { print_object({{"files", paths}}); }

void print_json(const Pruned& pruned) {
  print_object({{"removed_entries", pruned.removed.entries},
                {"removed_bytes", pruned.removed.bytes},
                {"entries", pruned.kept.entries},
                {"bytes", pruned.kept.bytes}});
}

void print_json(const std::vector<Decision>& decisions) {
  print_array(decisions, [](const Decision& decision) {
    return Json{{"time", std::chrono::duration<double>(decision.time.time_since_epoch()).count()},
                {"outcome", name_of(decision.outcome)},
                {"compiler", decision.compiler},
                {"source", decision.source},
                {"archs", decision.archs},
                {"id", or_null(decision.id)},
                {"reason", or_null(decision.reason)}};
  });
}

void print_json(const std::vector<FileCompile>& compiles) {
  print_array(compiles, [](const FileCompile& compile) {
    const CompileResult& result = compile.result;
    return Json{{"source", compile.job.source},
                {"arch", compile.job.arch},
                {"output", compile.output},
                {"outcome", name_of(result.outcome)},
                {"reason", or_null(result.reason)},
                {"id", or_null(result.id)},
                {"compile_seconds", result.compile_seconds},
                {"lowered_names", result.lowered_names},
                {"changed", ptx::count_changed(result.accesses)},
                {"accesses", json_of(result.accesses)},
                {"error", or_null(compile.error)}};
  });
}

}  // namespace gcache::cli
