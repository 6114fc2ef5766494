#include "api/doctor.hpp"

#include "base/text.hpp"
#include "commands.hpp"
#include "json_values.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

int run_doctor(CommandLine& line) {
  line.parse();
  constexpr std::array verdicts{"ok", "note", "problem"};
  constexpr std::array colours{Colour::green, Colour::yellow, Colour::red};
  Json findings = Json::array();
  bool has_problem = false;
  examine_machine(terminal_settings(), [&](const Finding& finding) {
    const auto rank = static_cast<std::size_t>(finding.verdict);
    has_problem = has_problem || finding.verdict == Finding::Verdict::problem;
    findings.push_back(
        {{"subject", finding.subject}, {"verdict", verdicts.at(rank)}, {"text", finding.text}});
    if (line.json()) return;
    // The trial compiles take seconds, so each line is printed when it is known.
    const auto padded = [](std::string text, std::size_t width) {
      return text.append(width - text.size(), ' ');
    };
    print(paint(padded(verdicts.at(rank), 9), colours.at(rank)) + padded(finding.subject, 14) +
          printable(finding.text) + "\n");
  });
  if (line.json()) print(document(findings));
  return has_problem ? check_failed : 0;
}

}  // namespace

const Subcommand doctor_command{"doctor", "Check this machine and the settings, and try a compile",
                                "  gcache doctor", run_doctor};

}  // namespace gcache::cli
