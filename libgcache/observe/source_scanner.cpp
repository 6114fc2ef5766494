#include "observe/source_scanner.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "observe/comments.hpp"

namespace gcache {

namespace {

// Returns the directories between two prefixes as an #include would spell them: "lib/", "detail/".
std::vector<std::string> components_between(const Prefix& outer, const Prefix& inner) {
  std::vector<std::string> steps;
  for (const auto step : split(std::string_view(inner.path).substr(outer.path.size()), '/')) {
    if (!step.empty()) steps.push_back(std::string(step) + "/");
  }
  return steps;
}

// In `shape`, 9 stands for a digit, _ for a digit or a space, and a for a letter.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(
      text.substr(0, shape.size()), shape, [](unsigned char letter, char kind) {
        const bool is_digit = std::isdigit(letter) != 0;
        if (kind == 'a') return std::isalpha(letter) != 0;
        return kind == '9'   ? is_digit
               : kind == '_' ? is_digit || letter == ' '
                             : static_cast<char>(letter) == static_cast<char>(kind);
      });
}

}  // namespace

const char* clock_macro_in(std::string_view text, bool is_whole_source) {
  for (const char* macro : {"__TIME__", "__DATE__", "__TIMESTAMP__"}) {
    if (!contains(text, macro)) continue;
    if (!is_whole_source || contains(without_comments(text), macro)) return macro;
  }
  return nullptr;
}

bool has_date_or_time(const Blob& preprocessed) {
  constexpr std::size_t longest = 32;
  return preprocessed.any_window(longest, [](std::string_view window) {
    for (std::size_t at = 0; (at = window.find('"', at)) != window.npos;) {
      const std::string_view rest = window.substr(++at);
      if (has_shape(rest, "99:99:99") || has_shape(rest, "aaa _9 9999") ||
          has_shape(rest, "aaa aaa _9 99:"))
        return true;
    }
    return false;
  });
}

SourceScanner::SourceScanner(const Prefixes& prefixes, bool checks_file_macro)
    : prefixes_(prefixes), checks_file_macro_(checks_file_macro) {
  for (const Prefix& inner : prefixes.all()) {
    for (const Prefix* outer : prefixes.containing(inner.path)) {
      for (std::string& step : components_between(*outer, inner))
        unmentioned_components_.insert(std::move(step));
    }
  }
}

bool SourceScanner::can_reach(const Prefix& outer, const Prefix& inner) const {
  const std::vector<std::string> steps = components_between(outer, inner);
  return std::ranges::none_of(
      steps, [&](const std::string& step) { return unmentioned_components_.contains(step); });
}

void SourceScanner::scan(std::string_view text, bool from_vendor, bool from_system) {
  std::erase_if(unmentioned_components_,
                [&](const std::string& step) { return contains(text, step); });
  if (from_vendor) return;
  for (const Prefix& prefix : prefixes_.all()) {
    if (contains(text, prefix.path)) mentioned_.insert(&prefix);
  }
  if (from_system) return;
  for (const std::string_view word :
       {"__FILE__", "__BASE_FILE__", "__FILE_NAME__", "__builtin_FILE", "source_location"}) {
    const bool is_checked = checks_file_macro_ || !word.ends_with("__");
    uses_file_names_ = uses_file_names_ || (is_checked && contains(text, word));
  }
}

}  // namespace gcache
