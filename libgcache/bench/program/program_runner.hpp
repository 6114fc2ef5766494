#pragma once

#include <string>
#include <vector>

#include "base/temporary_directory.hpp"
#include "bench/program/profile.hpp"
#include "capture/ptx_log.hpp"
#include "gcache/gcache.hpp"
#include "session/child.hpp"

namespace gcache::bench {

struct ChildRun {
  // As waitpid gives it.
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs a program as run_child does, and collects what it prints. Throws Error if it cannot be
// started, or if this process has been asked to stop.
ChildRun run_and_collect(const std::vector<std::string>& args, const Variables& variables);

// Runs the user's program again and again, with the recorder in it and its compiles hooked as under
// `gcache run`. Like run_child, it is only for the main thread of the gcache command.
//
// The frameworks' own caches are kept apart for each plan, as they would serve one plan's code to
// another. All share the autotuning results of the plain runs, or chance would tell them apart.
class ProgramRunner {
 public:
  struct Run {
    bool succeeded = false;
    std::string output;
    Profile profile;
  };

  // Throws Error if CUPTI is missing.
  ProgramRunner(std::vector<std::string> args, const Settings& settings);

  // A directory that lasts as long as this object.
  [[nodiscard]] const std::string& scratch() const { return scratch_.path(); }

  struct Survey {
    Profile profile;
    // All that the program has compiled or loaded.
    std::vector<capture::LoggedPtx> ptx;
  };
  // Profiles the program, without the trials of its autotuners. Call it first. Throws an Error if
  // the program fails.
  Survey survey();

  // Times the program's kernels. `plan` is the path of a plan, or empty. Without one, it throws an
  // Error if the program fails.
  Run time(const std::string& plan);

  // Runs the program to take the captures. Throws an Error if it fails.
  void capture(const std::vector<capture::Wanted>& wanted, std::uint64_t limit);

 private:
  Run run(const std::string& plan, capture::RecordingRequest request);
  [[nodiscard]] std::string caches_for(const std::string& plan) const;

  std::vector<std::string> args_;
  Variables variables_;
  std::string cupti_;
  TemporaryDirectory scratch_;
  // The position of standard input, or -1 if it cannot be read again.
  off_t input_start_;
  bool is_profiled_ = false;
  // Whether a run with empty caches may spend GPU time on autotuning.
  bool autotunes_ = false;
};

}  // namespace gcache::bench
