// A stage is one step of a compile that comes after preprocessing, such as a run of cicc. When the
// compile as a whole misses, each stage has a chance of its own. Its key holds the contents of its
// inputs, and all else that it depends on is observed, as for any command.
//
// The compile's own entry has to depend on everything that its stages do, whether they ran or not.
// So a stage that runs copies its log into the compile's, and one that hits writes its manifest
// there, in the form of the calls that it would have made.
#pragma once

#include "compilers/command/observed_run.hpp"
#include "compilers/command/trace.hpp"

namespace gcache {

// A text with placeholders is held in memory, so a stage with a larger one is not stored.
constexpr std::uint64_t max_stage_text_bytes = 24 * mebibyte;
// The compile's entry holds the last stage's output too, and a huge one is not worth two copies.
constexpr std::uint64_t max_stage_output_bytes = 64 * mebibyte;

// The `args` of a stage are those that its program gets, which are virtual in a portable compile.
// All its other paths are real.
struct StageCommand : Command {
  using Command::Command;

  // Texts that differ from run to run, and for which the key, the messages and each output with the
  // role format::role::stage_text have placeholders.
  std::vector<std::string> temporary_names;
  // The reads of the keyed files from which the key was computed, if others can change those files.
  std::vector<Observation> keyed_reads;
  // If this is set, it throws Uncacheable for a run that the key does not stand for.
  std::function<void(const Trace&)> check;

  // Returns `text` with placeholders for the temporary names.
  [[nodiscard]] std::string marked(std::string text) const;
  // Adds an argument to the key, with those placeholders.
  void add_to_key(const std::string& arg);
};

// Turns a command into a stage whose key has only the program so far.
StageCommand as_stage(Command command, const PathMap& paths);

// Returns the records by which the hooks would announce the program of `step`. Later records of
// this process count as calls of that program.
std::string announcement_of(const Command& step);

// Restores the outputs of a stage from the cache, or else runs it, and adds to the compile's log
// either way. Throws Error if neither could be done.
Ending serve_stage(StageCommand command, const TreeLog& outer, const Launcher& launcher);
// Runs a step that cannot be cached.
Ending run_step(const Command& step, const TreeLog& outer, const Launcher& launcher);

// Fills in what `result` says about stages, from ProcessTree::stages.
void count_stages(const std::vector<std::string>& records, Result& result);

// These two pass what a stage has to know about its compile through stage_variable. The second
// throws Corruption.
std::string encode_context(const Command& compile, const Launcher& launcher);
void decode_context(std::string_view text, Command& stage, Launcher& launcher);

}  // namespace gcache
