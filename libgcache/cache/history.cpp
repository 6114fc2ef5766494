#include "cache/history.hpp"

#include <algorithm>
#include <cstdio>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/outcome.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t generation_bytes = 128 << 10;
constexpr std::size_t field_bytes = 2000;
constexpr std::int64_t nanoseconds_per_millisecond = 1'000'000;

std::optional<Decision> parse_line(std::string_view line) {
  const auto fields = split(line, '\t');
  if (fields.size() < 7) return std::nullopt;
  const auto time = parse_number(fields[0]);
  const auto* outcome = std::find(outcome_names.begin(), outcome_names.end(), fields[1]);
  if (!time || *time > INT64_MAX / nanoseconds_per_millisecond || outcome == outcome_names.end()) {
    return std::nullopt;
  }
  return Decision{std::chrono::system_clock::time_point(std::chrono::milliseconds(*time)),
                  static_cast<Outcome>(outcome - outcome_names.begin()),
                  printable(fields[2]),
                  printable(fields[3]),
                  split_archs(printable(fields[4])),
                  printable(fields[5]),
                  printable(fields[6])};
}

}  // namespace

void append_history(const std::string& folder, const Event& event) {
  // The line starts with its break, so that a torn one does not spoil the next.
  std::string line = "\n" + std::to_string(now_nanoseconds() / nanoseconds_per_millisecond);
  for (const std::string& field :
       {name_of(event.outcome), event.label.compiler, event.source, event.label.archs,
        event.id ? to_hex(view(*event.id)) : "", event.reason}) {
    line += "\t" + printable(std::string_view(field).substr(0, field_bytes));
  }
  const std::string path = folder + "/history";
  const File file = File::open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
  file.write(line);
  if (file.stamp().size > generation_bytes &&
      std::rename(path.c_str(), (path + ".old").c_str()) != 0) {
    throw_errno("rename", path);
  }
}

std::vector<Decision> read_history(const std::string& folder, std::size_t most) {
  std::vector<Decision> decisions;
  for (const char* name : {"/history.old", "/history"}) {
    const File file = File::try_open(folder + name, O_RDONLY | O_NONBLOCK);
    if (!file) continue;
    const std::string lines = file.read_at(0, 2 * generation_bytes);
    for (const std::string_view line : split(lines, '\n')) {
      if (auto decision = parse_line(line)) decisions.push_back(std::move(*decision));
    }
  }
  const auto kept = static_cast<std::ptrdiff_t>(std::min(most, decisions.size()));
  decisions.erase(decisions.begin(), decisions.end() - kept);
  return decisions;
}

}  // namespace gcache
