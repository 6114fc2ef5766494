#include "cache/causes.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"

namespace gcache {
namespace {

constexpr std::string_view stand_in = "the source";

// Returns where the path that ends at `end` begins, or npos unless its last component is the name
// of `source`. A reason may spell the source's directory otherwise than the command did.
std::size_t start_of_path(std::string_view text, std::size_t end, std::string_view source) {
  if (end < text.size() && !contains(" ,;:')", text.substr(end, 1))) return text.npos;
  // The directory may have spaces, which would otherwise be taken for the start of the path.
  const std::size_t known =
      end - (text.substr(0, end).ends_with(source) ? source : base_name(source)).size();
  if (known == 0 || contains(" '(", text.substr(known - 1, 1))) return known;
  return text[known - 1] == '/' ? text.find_last_of(" '(", known - 1) + 1 : text.npos;
}

void replace_paths_of(std::string_view source, std::string& text) {
  const std::string_view name = base_name(source);
  for (std::size_t at = 0; !name.empty() && (at = text.find(name, at)) != text.npos;) {
    const std::size_t end = at + name.size();
    const std::size_t start = start_of_path(text, end, source);
    if (start != text.npos) text.replace(start, end - start, stand_in);
    at = start != text.npos ? start + stand_in.size() : end;
  }
}

void replace_phrase(std::string& text, const std::string& phrase, std::string_view with) {
  if (const std::size_t at = text.find(phrase); at != text.npos)
    text.replace(at, phrase.size(), with);
}

}  // namespace

std::string general_cause(const Decision& decision) {
  std::string cause = decision.reason.substr(0, decision.reason.rfind("; it took "));
  if (cause.starts_with("no entry for ") && cause.ends_with(" yet"))
    return "no entry for the source yet";
  // A source with a temporary name is known by its first kernel, which can be any common word.
  replace_phrase(cause, "the source " + decision.name + " changed", "the source changed");
  replace_paths_of(decision.source, cause);
  replace_phrase(cause, "the source the source", stand_in);
  return cause;
}

WhySummary summarize(const std::vector<Decision>& decisions) {
  struct Group {
    WhySummary::Cause cause;
    double longest = -1;
  };
  WhySummary summary;
  summary.compiles = decisions.size();
  std::map<std::pair<Outcome, std::string>, Group> groups;
  for (const Decision& decision : decisions) {
    if (decision.outcome == Outcome::hit) {
      ++summary.hits;
      continue;
    }
    Group& group = groups[{decision.outcome, general_cause(decision)}];
    ++group.cause.compiles;
    group.cause.seconds_spent += decision.seconds_spent;
    if (decision.seconds_spent > group.longest) group.cause.example = decision.source;
    group.longest = std::max(group.longest, decision.seconds_spent);
  }
  for (auto& [key, group] : groups) {
    std::tie(group.cause.outcome, group.cause.reason) = key;
    summary.causes.push_back(std::move(group.cause));
  }
  std::ranges::stable_sort(summary.causes, std::greater(), [](const WhySummary::Cause& cause) {
    return std::pair(cause.seconds_spent, cause.compiles);
  });
  return summary;
}

}  // namespace gcache
