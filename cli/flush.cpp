#include "base/units.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

int run_flush(CommandLine& line) {
  line.parse();
  const Tally flushed = Cache(terminal_settings()).flush();
  print(line.json() ? to_json(flushed)
                    : "flushed " + entries_text(flushed.entries, flushed.stages) + " (" +
                          format_size(flushed.bytes) + ")\n");
  return 0;
}

}  // namespace

const Subcommand flush_command{"flush", "Empty the store; no .jkt file is touched",
                               "  gcache flush", run_flush};

}  // namespace gcache::cli
