// Separates a command's observed calls into the files that it wrote and everything that it depended
// on.
#pragma once

#include <array>
#include <set>

#include "compilers/command/outputs.hpp"
#include "observe/programs.hpp"

namespace gcache {

// Everything that is known about a run that succeeded.
struct Trace {
  std::vector<Program> programs;
  // What the programs depended on, without the accesses to temporary files or to files that the
  // command wrote.
  ProgramDependencies observed;
  // The files and then the streams, as the command wrote them.
  std::vector<Output> outputs;
  // Whether the compile was portable, and used no real path in place of a virtual one.
  bool hides_real_paths = false;

  // The contents of the intermediate .ii, .ptx and .module_id files. An object file holds some of
  // this text compressed, so these are searched for paths instead.
  std::vector<Blob> preprocessed;
  std::vector<Blob> ptx;
  std::vector<Blob> module_ids;
};

// nvcc's temporary sources include these, so the host compiler looks for them in the temporary
// directory before it looks in the toolkit.
constexpr std::array<std::string_view, 2> shadowable_headers{"fatbinary_section.h", "crt/"};

// Returns every temporary file that a command may have left behind if it was stopped.
// `temporary_directory` is the TMPDIR that the command had, or empty.
std::set<std::string> temporary_files_of(const ProcessTree& tree,
                                         const std::string& temporary_directory);

// Returns the files that a command has written and left, other than its outputs and temporary
// files.
std::vector<std::string> side_files_of(const ProcessTree& tree, const Command& command,
                                       const std::string& temporary_directory);

// Builds the trace of a command that succeeded. It reads the files that the command wrote, so call
// it before removing those in ProcessTree::preserved. `streams` are the command's standard output
// and error. `temporary_directory` is the TMPDIR that it had, and `is_private` says that nothing
// else uses that directory.
//
// Throws Uncacheable if the command was not observed in full, wrote a file that is not among its
// outputs, or overwrote a file that it had read. Throws Error if a file cannot be read.
Trace trace_of(ProcessTree tree, const std::vector<Output>& streams, const Command& command,
               const std::string& temporary_directory, bool is_private);

// Returns whether any of Command::all_args contains `text`.
bool mentions(const Command& command, std::string_view text);
// Returns whether the result refers to a file that is named after the output: the data of coverage
// or profiling, or split debug information.
bool names_files_after_output(const Command& command);

}  // namespace gcache
