#include <array>
#include <ctime>

#include "cache/outcome.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

std::string local_time(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

int run_why(CommandLine& line) {
  unsigned count = 10;
  line.count("-n,--last", count, "How many compiles to show (default 10)");
  line.parse();

  Cache cache(terminal_settings());
  const std::vector<Decision> decisions = cache.why(count);
  if (!cache.enabled()) print_warning("the cache is off, and records no compile until it is on");
  if (line.json()) {
    print_json(decisions);
    return 0;
  }
  std::vector<std::vector<std::string>> rows;
  for (const Decision& decision : decisions) {
    const Colour colour = decision.outcome == Outcome::hit ? Colour::green : Colour::yellow;
    rows.push_back({local_time(decision.time), paint(name_of(decision.outcome), colour),
                    decision.source, join(decision.archs, ","), decision.reason});
  }
  print(rows.empty() ? "no compile has used this store yet\n" : table(rows));
  return 0;
}

}  // namespace

const Command why_command{"why", "Say why each of the latest compiles hit or did not",
                          "  gcache why\n"
                          "  gcache why -n 1 --json",
                          run_why};

}  // namespace gcache::cli
