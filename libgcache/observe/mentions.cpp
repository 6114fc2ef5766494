#include "observe/mentions.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cache/compilation.hpp"

namespace gcache {

namespace {

// As they would stand in an #include: "lib/", "detail/".
std::vector<std::string> steps_between(const Root& outer, const Root& inner) {
  std::vector<std::string> steps;
  for (const auto step : split(std::string_view(inner.path).substr(outer.path.size()), '/')) {
    if (!step.empty()) steps.push_back(std::string(step) + "/");
  }
  return steps;
}

}  // namespace

Mentions::Mentions(const Roots& roots, bool minds_file_macro)
    : roots_(roots), minds_file_macro_(minds_file_macro) {
  for (const Root& inner : roots.all()) {
    for (const Root* outer : roots.holding(inner.path)) {
      for (std::string& step : steps_between(*outer, inner)) unnamed_steps_.insert(std::move(step));
    }
  }
}

bool Mentions::leads(const Root& outer, const Root& inner) const {
  const std::vector<std::string> steps = steps_between(outer, inner);
  return std::none_of(steps.begin(), steps.end(),
                      [&](const std::string& step) { return unnamed_steps_.contains(step); });
}

void Mentions::scan(std::string_view text, const std::string& name, bool from_vendor,
                    bool from_system) {
  for (const char* macro : {"__TIME__", "__DATE__", "__TIMESTAMP__"}) {
    if (contains(text, macro)) throw Uncacheable(uncached::clock, name + " has " + macro);
  }
  std::erase_if(unnamed_steps_, [&](const std::string& step) { return contains(text, step); });
  if (from_vendor) return;
  for (const Root& root : roots_.all()) {
    if (contains(text, root.path)) spelled_.insert(&root);
  }
  if (from_system) return;
  for (const std::string_view word :
       {"__FILE__", "__BASE_FILE__", "__FILE_NAME__", "__builtin_FILE", "source_location"}) {
    const bool is_minded = minds_file_macro_ || !word.ends_with("__");
    uses_file_names_ = uses_file_names_ || (is_minded && contains(text, word));
  }
}

}  // namespace gcache
