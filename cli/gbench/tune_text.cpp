#include <algorithm>

#include "base/units.hpp"
#include "gbench/tune_report.hpp"
#include "gbench/wording.hpp"
#include "mode_options.hpp"
#include "ptx/plan.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

using namespace bench;

constexpr std::size_t variants_shown = 5;

std::string variants_text(const Tuning& tuning, bool all) {
  std::vector<TriedVariant> tried = tuning.tried;
  std::ranges::stable_sort(tried, std::greater(), &TriedVariant::change);
  Table rows;
  std::vector<const TriedVariant*> wrong;
  for (const TriedVariant& variant : tried) {
    if (!variant.change) {
      wrong.push_back(&variant);
    } else if (all || (variant.is_single_change && rows.size() < variants_shown)) {
      rows.push_back({"", signed_percent(*variant.change), format_noise({1, variant.noise}),
                      printable(variant.name)});
    }
  }
  std::string text = "Timed " + counted(tried.size() - wrong.size(), "variant", "variants") +
                     " in " + format_seconds(tuning.head.seconds) + "; dropped " +
                     std::to_string(tuning.duplicates) + " with the machine code of another." +
                     (all || rows.empty() ? "\n" : " The best single changes:\n") +
                     table(rows, {1});
  for (const TriedVariant* variant : wrong) {
    if (all || variant == wrong.front())
      text +=
          "Wrong output with " + printable(variant->name) + ": " + printable(variant->note) + ".\n";
  }
  if (!wrong.empty())
    text += counted(wrong.size(), "variant was", "variants were") +
            " dropped for that. Modes change no result, so the kernel has a race or needs a "
            "--tolerance.\n";
  return text;
}

std::string place_of(const std::string& file, unsigned line) {
  return line == 0 ? "" : printable(file) + ", line " + std::to_string(line);
}

std::string verdict_text(const Tuning& tuning, const TunedKernel& kernel) {
  if (!tuning.has_winner) {
    return "No winner: nothing beats the noise, 2% and 0.5 us" +
           describe_left_alone(tuning.accesses) + ". Leave the kernel as it is.\n";
  }
  const std::string noise = format_noise({1, tuning.before.time.noise + tuning.after->time.noise});
  std::string text = paint(format_fixed(100 * tuning.change, 1) + "% faster", Colour::green) +
                     (noise.empty() ? "" : " (" + noise + ")") + ", confirmed in a fresh run:\n";
  text += edits_text(tuning, kernel.name);
  if (kernel.is_captured)
    return text + "Or, with no edit: gcache run --modes " + shell_word(kernel.plan) +
           " -- PROGRAM\n";
  if (tuning.edits.empty()) return text;
  text += "Or, with no edit: gcache compile " + shell_word(kernel.file) + " --modes " +
          shell_word(kernel.plan);
  for (const std::string& word : kernel.compile_args) text += " " + shell_word(word);
  return text + "\n";
}

}  // namespace

std::string signed_percent(double change) {
  return (change >= 0 ? "+" : "") + format_fixed(100 * change, 1) + "%";
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_-./=", {&letter, 1});
  };
  return printable(std::ranges::all_of(word, is_plain) ? word : shell_quoted(word));
}

Table figures_of(const Tuning& tuning) {
  Table rows{{"", "time", "", "L1 hits", "L2 hits", "DRAM", "occupancy", "at most", "registers"}};
  const auto add = [&](const char* name, const KernelFigures& figures) {
    const std::optional<Counters>& counters = figures.counters;
    rows.push_back({name, format_quantity(figures.time.median, "us"), format_noise(figures.time),
                    counters ? percent(counters->l1_hit_rate) : "-",
                    counters ? percent(counters->l2_hit_rate) : "-",
                    counters ? format_quantity(counters->dram_bytes, "B") : "-",
                    counters ? percent(counters->occupancy) : "-", percent(figures.occupancy_limit),
                    std::to_string(figures.registers)});
  };
  add("as written", tuning.before);
  if (tuning.after) add(tuning.has_winner ? "tuned" : "best tried", *tuning.after);
  return rows;
}

std::string describe_edit(const SourceEdit& edit) {
  const std::string place =
      edit.site.access != 0 ? edit.site.name() : place_of(edit.site.file, edit.site.line);
  return place + (place.empty() ? "" : ": ") + edit.advice;
}

std::string edits_text(const Tuning& tuning, const std::string& kernel) {
  std::string text;
  for (const SourceEdit& edit : tuning.edits) {
    text += "  " + describe_edit(edit) + "\n";
    const bool line_goes_on = &edit != &tuning.edits.back() && (&edit + 1)->source == edit.source;
    if (!edit.source.empty() && !line_goes_on) text += "      " + printable(edit.source) + "\n";
  }
  if (tuning.carveout)
    text += "  before the launch: " + ptx::carveout_call(kernel, *tuning.carveout) + "\n";
  return text;
}

std::string to_text(const Tuning& tuning, const TunedKernel& kernel, bool all) {
  return printable(kernel.name) + " on " + describe_device(tuning.head) + "\n\n" +
         variants_text(tuning, all) + "\n" + table(figures_of(tuning), {1, 3, 4, 5, 6, 7, 8}) +
         (tuning.throttled.empty() ? "" : "The GPU was throttled: " + tuning.throttled + ".\n") +
         "\n" + verdict_text(tuning, kernel);
}

std::string to_text(const KernelOutline& outline) {
  Table rows;
  for (const std::string& parameter : outline.parameters)
    rows.push_back({"", "argument " + std::to_string(rows.size()), parameter});
  for (const std::string& variable : outline.variables)
    rows.push_back({"", "variable", printable(variable)});
  Table accesses;
  for (const MemoryAccess& access : outline.accesses) {
    accesses.push_back({"", (access.is_store ? "store " : "load ") + std::to_string(access.number),
                        place_of(access.file, access.line),
                        access.argument ? "argument " + std::to_string(*access.argument) : "",
                        access.left_alone.empty() ? "" : "left alone: " + access.left_alone});
  }
  return printable(outline.name) + "\n" + table(rows) + "\n" + table(accesses);
}

}  // namespace gcache::cli
