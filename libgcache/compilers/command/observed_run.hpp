// Runs a compiler once, with the libc hooks preloaded and its streams captured.
#pragma once

#include <functional>

#include "base/temporary_directory.hpp"
#include "cache/engine.hpp"
#include "compilers/command/command.hpp"
#include "observe/process_tree.hpp"

namespace gcache {

// What running a command needs from the process that it runs in.
struct Launcher {
  struct Exit {
    int status;  // as waitpid gives it
    // If this is true, the status is final, and the command is not to be run again without gcache.
    bool was_interrupted;
  };
  // The default for `run`. Any thread may use it, as it leaves this process's signals and standard
  // input alone. It reports every failure as exit status 1.
  static Exit run_detached(const Invocation& command, Variables variables, const File& out,
                           const File& errors);

  // Runs the command with the variables added to its environment and its streams sent to the two
  // files, and waits for it.
  std::function<Exit(const Invocation&, Variables, const File& out, const File& errors)> run =
      run_detached;
  // The user's own libraries for LD_PRELOAD, which a filter does not get.
  std::string preloaded = {};
  // Serves a stage from the cache. If it is not set, a command has no stages.
  std::function<Response(Compilation&)> serve_stage = {};
  // The variables with which a gcache inside the command takes nothing from the cache.
  Variables without_cache = {};
};

// How a run ended, and what it wrote to standard output and to standard error.
struct Ending : Launcher::Exit {
  std::vector<Output> streams;
};

// Runs a program through `launcher`, without the hooks. Throws Error for a lack of resources.
Ending run_captured(const Launcher& launcher, const Invocation& invocation, Variables variables);

// The log and the temporary directory of one run. Its functions throw Error for a lack of
// resources.
class ObservedRun : NonCopyable {
 public:
  // With `forbidden`, the run keeps to TreeSettings::only_reads.
  enum class Effects { allowed, forbidden };

  // `command` and `launcher` must outlive this object. For a stage, `outer` is the log of the
  // compile that it is a step of.
  ObservedRun(const Command& command, const Launcher& launcher, const TreeLog* outer = nullptr,
              Effects effects = Effects::allowed);

  // Returns arguments of the command as the program is to get them: with virtual paths, and with
  // translated copies of the options files.
  [[nodiscard]] std::vector<std::string> virtual_args(std::vector<std::string> args) const;
  // Runs the command's program with `args`, and copies the log to the outer one unless effects are
  // forbidden.
  [[nodiscard]] Ending run(const std::vector<std::string>& args, Variables variables = {}) const;

  [[nodiscard]] const Command& command() const { return command_; }
  [[nodiscard]] const TreeLog& log() const { return *log_; }
  // The command's paths, and the temporary directory.
  [[nodiscard]] const PathMap& paths() const { return paths_; }
  // The TMPDIR that the program gets, or empty.
  [[nodiscard]] const std::string& temporary_directory() const { return temporary_directory_; }
  [[nodiscard]] bool has_own_temporary_directory() const { return scratch_.has_value(); }

 private:
  void write_generated_sources();
  [[nodiscard]] std::string virtual_path(std::string_view path) const;

  const Command& command_;
  const Launcher& launcher_;
  const TreeLog* outer_;
  PathMap paths_ = command_.paths;
  std::optional<TemporaryDirectory> scratch_;
  std::string temporary_directory_;
  std::optional<TreeLog> log_;
  ArgumentPaths::Rewrite to_virtual_ = [this](std::string_view path) { return virtual_path(path); };
};

}  // namespace gcache
