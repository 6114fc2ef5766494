#include "base/units.hpp"
#include "gbench/markup.hpp"
#include "gbench/tune_program.hpp"
#include "gbench/tune_report.hpp"
#include "ptx/names.hpp"

namespace gcache::cli {
namespace {

using namespace bench;
using namespace markup;

std::string cells_of(const char* kind, const std::vector<std::string>& texts) {
  std::string cells;
  for (const std::string& text : texts) cells += tag(kind, escape(text));
  return cells;
}

std::string name_of(const ProgramKernel& kernel) {
  return printable(ptx::plain_name(kernel.profile.symbol));
}

std::string profile_table(const ProgramTuning& tuning) {
  std::string rows = tag("tr", cells_of("th", {"", ""}) + cells_of("th", profile_headings()));
  for (const ProgramKernel& kernel : tuning.kernels) {
    const std::string bar =
        tag("div", "",
            attribute("class", "bar") +
                attribute("style", "width:" + format_fixed(100 * kernel.profile.share, 1) + "%"));
    rows += "\n" + tag("tr",
                       cells_of("td", {name_of(kernel)}) +
                           tag("td", tag("div", bar, attribute("class", "track"))) +
                           cells_of("td", profile_cells(kernel)) +
                           words(kernel.is_kept() ? "tuned" : printable(kernel.note)),
                       attribute("class", kernel.is_kept() ? "faster" : "same"));
  }
  return tag("h2", "Kernels by GPU time") + tag("table", rows, attribute("class", "kernels")) +
         "\n";
}

std::string section_on(const ProgramKernel& kernel, const Tuning& tuning) {
  std::string rows;
  for (const std::vector<std::string>& row : figures_of(tuning))
    rows += tag("tr", cells_of(rows.empty() ? "th" : "td", row)) + "\n";
  std::string section = tag("h2", escape(name_of(kernel))) +
                        tag("table", tag("caption", "One captured launch") + rows) +
                        tag("p", escape(printable(gains_of(kernel))));
  if (!kernel.is_kept()) return section + "\n";
  std::string edits;
  for (const SourceEdit& edit : tuning.edits) {
    edits += tag("li", escape(describe_edit(edit)) +
                           (edit.source.empty() ? "" : tag("pre", escape(edit.source))));
  }
  if (tuning.carveout) {
    edits +=
        tag("li", "before the launch:" +
                      tag("pre", escape(ptx::carveout_call(name_of(kernel), *tuning.carveout))));
  }
  return section + tag("ul", edits) + "\n";
}

}  // namespace

std::string to_html(const ProgramTuning& tuning, const TunedProgram& program) {
  std::string body = program.list ? "" : tag("p", tag("b", escape(conclusion_of(tuning)))) + "\n";
  body += profile_table(tuning);
  for (const ProgramKernel& kernel : tuning.kernels) {
    if (kernel.alone) body += section_on(kernel, kernel.alone->tuning);
  }
  return page(command_of(program), tuning.head, body);
}

}  // namespace gcache::cli
