#include "base/units.hpp"
#include "gbench/formats.hpp"
#include "gbench/markup.hpp"
#include "gbench/wording.hpp"

namespace gcache::cli {
namespace {

using namespace bench;
using namespace markup;

std::string bar_of(const Row& row, const Cell& cell) {
  const auto part = [&](const char* kind, const char* property, const Cell& of) {
    return tag("div", "",
               attribute("class", kind) +
                   attribute("style", property + format_fixed(100 * bar_length(row, of), 1) + "%"));
  };
  return tag("div", part("bar", "width:", cell) + part("baseline", "left:", row.cells.front()),
             attribute("class", "track"));
}

std::string table_of(const Row& row) {
  const std::string throttled = row.throttled.empty() ? "" : "; throttled: " + row.throttled;
  std::string rows = tag("caption", escape(title_of(row)) + " " +
                                        tag("small", escape(describe_unit(row.unit) + throttled)));
  if (has_counters(row)) {
    std::string headings = tag("th", "", attribute("colspan", "5"));
    for (const std::string& heading : counter_headings()) headings += tag("th", heading);
    rows += tag("tr", headings);
  }
  for (const Cell& cell : row.cells) {
    std::string line = tag("td", escape(cell.mode));
    if (cell.value) {
      line += tag("td", bar_of(row, cell)) + tag("td", format_figure(cell.value->median)) +
              tag("td", tag("small", format_noise(*cell.value))) + words(remark_on(row, cell));
    } else {
      line += tag("td", "not run: " + escape(cell.note),
                  attribute("class", "words faint") + attribute("colspan", "4"));
    }
    if (has_counters(row)) {
      for (const std::string& text : counter_texts(cell)) line += tag("td", text);
    }
    const Verdict verdict = against_baseline(row, cell).value_or(Comparison{}).verdict;
    rows += "\n" + tag("tr", line, attribute("class", name_of(verdict)));
  }
  return tag("div", tag("table", rows)) + "\n";
}

std::string svg_of(const std::vector<Curve>& curves) {
  const CurveScale scale(curves);
  const auto x = [&](std::uint64_t bytes) { return 50 + 730 * scale.x(bytes); };
  const auto y = [&](double cycles) { return 320 - 300 * scale.y(cycles); };
  const auto rule = [](double x1, double y1, double x2, double y2) {
    return tag(
        "line", "",
        attribute("x1", x1) + attribute("y1", y1) + attribute("x2", x2) + attribute("y2", y2));
  };
  const auto label = [](const std::string& text, double left, double top, const std::string& css) {
    return tag("text", escape(text),
               attribute("x", left) + attribute("y", top) + attribute("style", css));
  };
  std::string shapes;
  for (int i = 0; i <= 4; ++i) {
    const double cycles = scale.top() * i / 4;
    shapes += rule(50, y(cycles), 780, y(cycles)) +
              label(format_fixed(cycles, 0), 42, y(cycles) + 4, "text-anchor:end");
  }
  for (const auto& [bytes, text] : scale.ticks()) {
    shapes += rule(x(bytes), y(0), x(bytes), y(scale.top())) +
              label(text, x(bytes), 338, "text-anchor:middle");
  }
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const std::string colour = i % 2 == 0 ? "var(--first)" : "var(--second)";
    std::string corners;
    for (const auto& [bytes, cycles] : curves[i].points) {
      corners += format_fixed(x(bytes), 1) + "," + format_fixed(y(cycles), 1) + " ";
      shapes +=
          "\n" + tag("circle",
                     tag("title", format_size(bytes) + ": " + format_quantity(cycles, "cycles")),
                     attribute("cx", x(bytes)) + attribute("cy", y(cycles)) + attribute("r", 2.5) +
                         attribute("style", "fill:" + colour));
    }
    shapes += tag("polyline", "",
                  attribute("points", corners) +
                      attribute("style", "fill:none;pointer-events:none;stroke:" + colour));
    shapes += label(curves[i].path, 62, 40 + 18 * static_cast<double>(i),
                    "font-weight:600;fill:" + colour);
  }
  return tag("h2", "Latency in cycles, by working set in bytes") +
         tag("svg", shapes,
             attribute("viewBox", "0 0 800 350") + attribute("role", "img") +
                 attribute("aria-label", "latency curves")) +
         "\n";
}

}  // namespace

std::string to_html(const Report& report) {
  std::string sentences;
  for (const std::string& sentence : report.summary)
    sentences += tag("li", escape(sentence)) + "\n";
  for (const Finding& finding : report.findings) {
    sentences +=
        tag("li", escape(finding.question) + " " + tag("b", finding.answer ? "Yes:" : "No:") + " " +
                      escape(finding.evidence) + ".") +
        "\n";
  }
  std::string body = tag("ul", sentences);
  if (!report.curves.empty()) body += svg_of(report.curves);
  std::string figures;
  for (const auto& [name, label, unit, value] : report.figures) {
    figures += tag("tr", tag("td", escape(label)) +
                             tag("td", escape(format_quantity(value.median, unit))) +
                             tag("td", tag("small", format_noise(value)))) +
               "\n";
  }
  if (!figures.empty()) body += tag("h2", "Sizes and speeds") + tag("table", figures);
  for (auto row = report.rows.begin(); row != report.rows.end();) {
    const std::string& name = row->pattern;
    std::string tables;
    for (; row != report.rows.end() && row->pattern == name; ++row) tables += table_of(*row);
    body += tag("h2", escape(name)) + tag("div", tables, attribute("class", "group"));
  }
  body += tag("p",
              "Each figure is a median, with its noise. The line across a table's bars is its "
              "first entry, against which the others are judged.",
              attribute("class", "faint"));
  return page("gbench " + report.command, report, body);
}

}  // namespace gcache::cli
