#include <algorithm>

#include "base/units.hpp"
#include "gbench/tune_program.hpp"
#include "gbench/tune_report.hpp"
#include "gbench/wording.hpp"
#include "ptx/names.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

using namespace bench;

constexpr std::size_t kernels_shown = 10;
constexpr std::size_t widest_name = 60;

std::string gpu_time(double seconds) {
  return seconds < 1e-3 ? format_quantity(1e6 * seconds, "us")
                        : format_quantity(1e3 * seconds, "ms");
}

// A template's arguments can run to thousands of characters.
std::string brief_name(const ProgramKernel& kernel) {
  std::string name = printable(ptx::plain_name(kernel.profile.symbol));
  if (name.size() > widest_name)
    name = ptx::short_name(kernel.profile.symbol) + (name.ends_with('>') ? "<...>" : "");
  return name.size() <= widest_name ? name : name.substr(0, widest_name - 3) + "...";
}

std::string profile_text(const ProgramTuning& tuning, bool all) {
  Table rows{profile_headings()};
  rows.front().emplace_back("kernel");
  // Many kernels have the same note, so each is a footnote.
  std::vector<std::string> notes;
  for (const ProgramKernel& kernel : tuning.kernels) {
    if (!all && rows.size() > kernels_shown && !kernel.is_chosen) continue;
    std::string name = brief_name(kernel);
    if (!kernel.is_chosen && !kernel.note.empty()) {
      if (!is_any_of(kernel.note, notes)) notes.push_back(kernel.note);
      name +=
          " [" + std::to_string(std::ranges::find(notes, kernel.note) - notes.begin() + 1) + "]";
    }
    rows.emplace_back(profile_cells(kernel)).push_back(name);
  }
  std::string text = table(rows, {0, 1, 2});
  if (const std::size_t hidden = tuning.kernels.size() + 1 - rows.size(); hidden > 0)
    text += "and " + counted(hidden, "more kernel", "more kernels") + ", which --all shows\n";
  for (std::size_t i = 0; i < notes.size(); ++i)
    text += "[" + std::to_string(i + 1) + "] " + printable(notes[i]) + "\n";
  return text;
}

std::string kernel_text(const ProgramKernel& kernel) {
  std::string text = "\n" + brief_name(kernel) + ": " + printable(gains_of(kernel)) + "\n";
  if (kernel.alone && kernel.is_kept())
    text += edits_text(kernel.alone->tuning, brief_name(kernel));
  if (!kernel.capture.empty()) text += "  its capture is " + shell_word(kernel.capture) + "\n";
  return text;
}

}  // namespace

std::string command_of(const TunedProgram& program) {
  std::vector<std::string> words;
  std::ranges::transform(program.args, std::back_inserter(words), shell_word);
  return join(words, " ");
}

std::vector<std::string> profile_headings() { return {"share", "time", "launches", "PTX from"}; }

std::vector<std::string> profile_cells(const ProgramKernel& kernel) {
  const KernelProfile& profile = kernel.profile;
  return {format_fixed(100 * profile.share, 1) + "%", gpu_time(profile.seconds),
          std::to_string(profile.launches), kernel.origin.empty() ? "-" : kernel.origin};
}

std::string gains_of(const ProgramKernel& kernel) {
  if (!kernel.alone || !kernel.in_program) return kernel.note + ".";
  std::string text = "the kernel alone " + signed_percent(kernel.alone->tuning.change);
  if (const auto& [program, own, problem] = *kernel.in_program; program && own)
    text += ", in the program " + signed_percent(*own) + ", the whole program " +
            signed_percent(*program);
  return text + (kernel.is_kept() ? ". Kept:" : ". Not kept: " + kernel.note + ".");
}

std::string conclusion_of(const ProgramTuning& tuning) {
  const auto time = [](const Measurement& value) {
    const std::string noise = format_noise(value);
    return gpu_time(value.median) + (noise.empty() ? "" : " (" + noise + ")");
  };
  if (tuning.after) {
    return "The program's GPU time falls from " + time(tuning.before) + " to " +
           time(*tuning.after) + ": " + format_fixed(100 * tuning.change(), 1) +
           "% faster, confirmed in " + std::to_string(tuning.runs) + " runs.";
  }
  const bool has_tuned = std::ranges::any_of(
      tuning.kernels, [](const ProgramKernel& kernel) { return kernel.alone.has_value(); });
  return (has_tuned ? "Nothing helps." : "No kernel could be tuned.") +
         (" The program's GPU time stays at " + time(tuning.before) + ".");
}

std::string to_text(const ProgramTuning& tuning, const TunedProgram& program) {
  std::string text = command_of(program) + " on " + describe_device(tuning.head) + "\n\n" +
                     profile_text(tuning, program.all);
  if (program.list) return text;
  for (const ProgramKernel& kernel : tuning.kernels) {
    if (kernel.is_chosen) text += kernel_text(kernel);
  }
  if (!tuning.after) return text + "\n" + conclusion_of(tuning) + "\n";
  return text + "\n" + paint(conclusion_of(tuning), Colour::green) +
         "\nWith no edit: gcache run --modes " + shell_word(program.plan) + " -- " +
         command_of(program) + "\n";
}

}  // namespace gcache::cli
