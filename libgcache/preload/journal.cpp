#include "preload/journal.hpp"

#include <unistd.h>

#include <array>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cache/outcome.hpp"

namespace gcache {
namespace {

constexpr const char* journal_name = "gcache journal";

void append_to_journal(std::string_view lines) {
  const auto path = setting(journal_variable);
  if (!path) return;
  // A daemon can outlive its run, and another process can get that one's number.
  std::array<char, 64> target{};
  const bool is_journal = readlink(path->c_str(), target.data(), target.size() - 1) > 0 &&
                          contains(target.data(), journal_name);
  if (const File file = is_journal ? File::try_open(*path, O_WRONLY | O_APPEND) : File())
    file.write(lines);
}

}  // namespace

Journal::Journal() : file_(File::in_memory(journal_name)) {}

std::string Journal::path() const { return file_.path_for_others(); }

RunTotals Journal::totals() const {
  RunTotals totals;
  const std::string text = file_.contents();
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() != 4) continue;
    ++(fields[0] == name_of(Outcome::hit)    ? totals.hits
       : fields[0] == name_of(Outcome::miss) ? totals.misses
                                             : totals.uncached);
    totals.milliseconds_saved += parse_number(fields[1]).value_or(0);
    if (totals.first_cause.empty()) totals.first_cause = fields[3];
    if (fields[2] == "-") {
      ++totals.unstored;
    } else {
      totals.used_ids.emplace(fields[2]);
    }
  }
  return totals;
}

void Journal::pass_on() const { append_to_journal(file_.contents()); }

void add_to_journal(const Event& event) {
  const std::string cause =
      event.reason.empty() ? "" : printable(event.source + ": " + event.reason);
  append_to_journal(join({name_of(event.outcome), std::to_string(event.milliseconds_saved),
                          event.id ? to_hex(view(*event.id)) : "-", cause + "\n"},
                         "\t"));
}

}  // namespace gcache
