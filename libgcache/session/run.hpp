// Implements `gcache run` and `gcache shell`, which start a program whose own compiles go through
// the cache. Like run_child, they are only for the main thread of the gcache command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gcache/gcache.hpp"
#include "session/carried_run.hpp"
#include "session/recording.hpp"

namespace gcache {

// The arguments of `gcache run`. `args` is the program and its arguments, and `file` is the cache
// file. gcache-run(1) describes the other fields as the options of the same names.
struct RunOptions {
  std::vector<std::string> args;
  std::optional<std::string> file;
  bool read_only = false;
  bool require_hits = false;
  // `carry.cold` has to be set with it.
  bool prune = false;
  // The absolute path of a plan of cache modes, or empty. `carry.cold` has to be set with it.
  std::string modes;
  frameworks::CarryOptions carry;
};

struct RunResult {
  int status = 0;  // as waitpid gives it
  RunTotals totals;
  RecordingResult file;
  CarryTotals items;
};

// Throws a usage error if `file` cannot be read more than once, as a pipe cannot.
void check_cache_file(const std::string& file);

// Runs the program and then, unless `read_only` is set, adds the entries that it used to the cache
// file. A problem with that file is only a warning. If no child process can be started, the program
// replaces this process and the function does not return; with `require_hits`, it throws
// ResourceError instead.
RunResult run_cached(RunOptions options, Settings settings, Reporter report);

struct ShellResult {
  int status = 0;  // as waitpid gives it
  Written written;
};

// Runs $SHELL with a temporary store, which is loaded from `file` and merged into it afterwards.
// Throws Error if either fails. After a failed merge, the message says where the store is kept. If
// a shell with the same file was killed, its store is merged into the file first.
ShellResult run_private_shell(const std::string& file, const frameworks::CarryOptions& carry,
                              Settings settings, Reporter report);

// Restores the frameworks' items for the running process `shell`, and passes the variables that it
// needs to `print`. A background process then publishes new items until `shell` has ended. This
// process exits with 0. A problem is only a warning. `modes` is as in RunOptions.
[[noreturn]] void carry_for_shell(pid_t shell, const std::optional<std::string>& file,
                                  frameworks::CarryOptions carry, const std::string& modes,
                                  Settings settings, Reporter report,
                                  void (*print)(const Variables&));

}  // namespace gcache
