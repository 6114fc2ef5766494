#include "session/journal.hpp"

#include <map>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"
#include "cache/secrets.hpp"
#include "session/variables.hpp"

namespace gcache {
namespace {

constexpr const char* journal_name = "gcache journal";
// This stands in the id field of a compile that could have been stored but was not.
constexpr const char* lost_mark = "-";
// This starts a line whose only other field is the id of a stage.
constexpr std::string_view stage_mark = "stage";

// This starts a line whose only other field is a warning.
constexpr std::string_view warning_mark = "warning";
// This starts a line whose only other field is a rule of a plan.
constexpr std::string_view fitted_mark = "fitted";

void add_to(Shortfall& shortfall, std::string_view cause) {
  if (!cause.empty() && shortfall.compiles++ == 0) shortfall.first_cause = cause;
}

void add_id(std::set<EntryId>& ids, std::string_view hex) {
  if (const auto id = from_hex(hex); id && id->size() == sizeof(EntryId))
    ids.insert(Decoder(*id).array<sizeof(EntryId)>());
}

std::string stage_line(const EntryId& id) {
  return std::string(stage_mark) + "\t" + to_hex(view(id)) + "\n";
}

std::string compile_line(const Event& event) {
  // Only a compile that belongs to the Shortfall has a cause.
  const std::string cause =
      event.outcome == Outcome::hit || event.uncached_reason == uncached::failed
          ? ""
          : printable(event.source + ": " + message_without_secrets(event.reason));
  // A compile counts as lost only if it was cacheable or merely too large. No store could have kept
  // one that is uncached for any other reason.
  const bool is_lost =
      event.uncached_reason.empty() || event.uncached_reason == uncached::too_large;
  return join({name_of(event.outcome), std::to_string(event.milliseconds_saved),
               event.id  ? to_hex(view(*event.id))
               : is_lost ? lost_mark
                         : "",
               cause + "\n"},
              "\t");
}

bool append_to_journal(std::string_view lines) {
  const auto path = get_env(journal_variable);
  if (!path) return false;
  // The path is under /proc/PID. A daemon can outlive its `gcache run`, whose process id may then
  // be reused, so check that the path still leads to a journal.
  if (!contains(link_target(*path).value_or(""), journal_name)) return false;
  const File file = File::try_open(*path, O_WRONLY | O_APPEND);
  if (file) file.write(lines);
  return static_cast<bool>(file);
}

}  // namespace

Journal::Journal() : file_(File::in_memory(journal_name)) {}

std::string Journal::path() const { return file_.path_for_others(); }

RunTotals Journal::totals() const {
  RunTotals totals;
  const std::string text = file_.contents();
  std::map<std::string_view, std::string_view> warnings;
  std::set<std::string_view> fitted;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() == 2 && fields[0] == stage_mark) add_id(totals.used_stages, fields[1]);
    if (fields.size() == 2 && fields[0] == warning_mark)
      warnings.try_emplace(fields[1].substr(0, fields[1].rfind(": ")), fields[1]);
    if (fields.size() == 2 && fields[0] == fitted_mark) fitted.insert(fields[1]);
    if (fields.size() != 4) continue;
    ++(fields[0] == name_of(Outcome::hit)    ? totals.hits
       : fields[0] == name_of(Outcome::miss) ? totals.misses
                                             : totals.uncached);
    totals.milliseconds_saved += parse_number(fields[1]).value_or(0);
    add_to(totals.shortfall, fields[3]);
    if (fields[2] == lost_mark) {
      ++totals.unstored;
    } else {
      add_id(totals.used_ids, fields[2]);
    }
  }
  totals.fitted_rules = fitted.size();
  for (const std::string_view start : fitted)
    std::erase_if(warnings, [&](const auto& warning) { return warning.second.starts_with(start); });
  for (const auto& [subject, warning] : warnings) totals.warnings.emplace(warning);
  return totals;
}

void Journal::pass_on() const { append_to_journal(file_.contents()); }

void add_to_journal(const Event& event) {
  std::string lines;
  for (const EntryId& id : event.stages) lines += stage_line(id);
  if (!event.label.is_stage()) {
    lines += compile_line(event);
  } else if (event.id) {
    lines += stage_line(*event.id);
  }
  append_to_journal(lines);
}

bool warn_through_journal(const std::string& message) {
  return append_to_journal(std::string(warning_mark) + "\t" + printable(message) + "\n");
}

void note_fitted_rule(const std::string& rule) {
  append_to_journal(std::string(fitted_mark) + "\t" + printable(rule) + "\n");
}

}  // namespace gcache
