#include "base/text.hpp"
#include "base/units.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

void print_status(const Status& status, bool off_by_setting) {
  const std::string off = off_by_setting ? "off (GCACHE_DISABLE)" : "off";
  const std::uint64_t compiles = status.hits + status.misses + status.uncached;
  const std::string rate =
      compiles == 0 ? "" : " (" + std::to_string(status.hits * 100 / compiles) + "%)";
  std::vector<std::vector<std::string>> rows{
      {"cache", status.enabled ? paint("on", Colour::green) : paint(off, Colour::yellow)},
      {"store", status.folder},
      {"entries", std::to_string(status.entries)},
      {"size", format_size(status.bytes) + " of " + format_size(status.max_bytes)},
      {"hits", std::to_string(status.hits) + rate},
      {"misses", std::to_string(status.misses)},
      {"uncached", std::to_string(status.uncached)}};
  for (const auto& [reason, count] : status.uncached_reasons) {
    rows.push_back({"", std::to_string(count) + ": " + reason});
  }
  if (status.stage_hits + status.stage_misses > 0) {
    rows.push_back({"ptxas in nvcc", std::to_string(status.stage_hits) + " reused, " +
                                         std::to_string(status.stage_misses) + " run"});
  }
  if (!status.remote.empty()) {
    rows.push_back(
        {"remote",
         printable(status.remote) + ": " + counted(status.remote_hits, "hit", "hits") + ", " +
             counted(status.remote_uploads, "upload", "uploads") +
             (status.remote_paused ? "; " + paint("paused", Colour::yellow) +
                                         " after a failure, which `gcache status --zero` ends"
                                   : "")});
  }
  rows.push_back({"errors", std::to_string(status.errors)});
  rows.push_back({"time saved", format_seconds(status.seconds_saved)});
  print(table(rows));
}

int run_status(CommandLine& line) {
  bool zero = false;
  line.flag("--zero", zero, "First restart the counters, and what `save --used` counts as used");
  line.parse();

  const Settings settings = terminal_settings();
  Cache cache(settings);
  if (zero) cache.zero_counters();
  if (line.json()) {
    print_json(cache.status());
  } else {
    print_status(cache.status(), settings.disabled);
  }
  return 0;
}

}  // namespace

const Command status_command{"status", "Show the store's size, hits, misses and time saved",
                             "  gcache status\n"
                             "  gcache status --zero    before a build that is to be measured",
                             run_status};

}  // namespace gcache::cli
