#include "gbench/markup.hpp"

#include "base/units.hpp"
#include "gbench/wording.hpp"

namespace gcache::cli::markup {
namespace {

constexpr std::string_view style = R"css(
:root { color-scheme: light dark; --ink: #1c2330; --faint: #667085; --rule: #dde1e8; --page: #fff;
        --same: #9aa6b8; --faster: #15875a; --slower: #c9521e; --first: #2a62c9; --second: #b0489c; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e3e7ee; --faint: #98a2b3; --rule: #333b49; --page: #14181f; --same: #66738a;
          --faster: #3fc28c; --slower: #f08a56; --first: #6c9ef5; --second: #de85cd; }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page);
       max-width: 78rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin-bottom: 0; }
h2 { font-size: 1.1rem; margin: 2rem 0 .4rem; border-bottom: 1px solid var(--rule); }
small, th, .faint { color: var(--faint); font-weight: normal; }
.group { display: flex; flex-wrap: wrap; gap: 1rem 2rem; overflow: auto hidden; }
.group table { font-size: 12.5px; white-space: nowrap; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; padding: .2rem 0; }
td, th { padding: .1rem .6rem .1rem 0; text-align: right; }
td:first-child, td.words { text-align: left; }
.track { position: relative; width: 6.5rem; height: .8rem; }
.track div { position: absolute; }
.bar { height: 100%; background: var(--same); }
.baseline { top: -40%; height: 180%; width: 1px; background: var(--ink); }
.faster .words { color: var(--faster); font-weight: 600; }
.slower .words { color: var(--slower); }
.faster .bar { background: var(--faster); }
.slower .bar { background: var(--slower); }
.kernels td:first-child, h2 { overflow-wrap: anywhere; }
pre { margin: .2rem 0 .6rem 1.5rem; overflow: auto; }
svg { max-width: 52rem; font-size: 12px; }
svg text { fill: var(--faint); }
svg line { stroke: var(--rule); }
)css";

}  // namespace

std::string escape(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_markup ? "&#" + std::to_string(int{letter}) + ";" : std::string(1, letter);
  }
  return safe;
}

std::string tag(const std::string& name, const std::string& inner, const std::string& attributes) {
  return "<" + name + attributes + ">" + inner + "</" + name + ">";
}

std::string attribute(const std::string& name, const std::string& value) {
  return " " + name + "=\"" + escape(value) + "\"";
}

std::string attribute(const std::string& name, double value) {
  return attribute(name, format_fixed(value, 1));
}

std::string words(const std::string& text) {
  return tag("td", escape(text), attribute("class", "words"));
}

std::string page(const std::string& title, const bench::Report& head, const std::string& body) {
  const std::string start = tag("h1", escape(title)) +
                            tag("p",
                                escape(describe_device(head) + ". Measured by gcache " +
                                       head.version + " in " + format_seconds(head.seconds) + "."),
                                attribute("class", "faint")) +
                            "\n";
  return "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
         "<meta name=\"viewport\" content=\"width=device-width\">\n" +
         tag("title", escape(title + ": " + head.device.name)) + "\n" +
         tag("style", std::string(style)) + "\n" + tag("body", start + body) + "\n</html>\n";
}

}  // namespace gcache::cli::markup
