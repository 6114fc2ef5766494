#include "session/carried_run.hpp"

#include <sys/wait.h>

#include <csignal>

namespace gcache {
namespace {

Settings for_carrying(Settings settings, Printer warning) {
  settings.warnings.clear();
  settings.on_progress = {};
  settings.on_warning = warning;
  return settings;
}

}  // namespace

CarriedRun::CarriedRun(const frameworks::CarryOptions& options,
                       const std::vector<std::string>& command, Settings settings,
                       std::unique_ptr<jkt::Archive> file, Reporter report)
    : session_(for_carrying(std::move(settings), report.warning)),
      notices_(report.information, report.warning) {
  if (options.cold) cold_ = frameworks::cold_variables(scratch_.path());
  // A machine that is short of everything has lost nothing if there is nothing to restore.
  const bool is_missed = (file && has_items(*file)) || options.bytecode || !options.name.empty() ||
                         !options.directories.empty() || !options.depends_on.empty();
  try {
    if (!options.carries_anything() || session_.engine() == nullptr) return;
    carrier_.emplace(options, command, cold_,
                     frameworks::Carrier::Cache{
                         tiers_.emplace(session_.store(), session_.tier(), session_.trust()),
                         std::move(file), session_.settings().remote_timeout, scratch_, notices_});
  } catch (const std::exception& error) {
    if (is_missed)
      report.warning(std::string(describe(error)) + "; the frameworks' caches are not carried");
  }
}

bool has_items(Storage& storage) {
  const auto entries = storage.list();
  return std::ranges::any_of(*entries, [](const Summary& entry) {
    return frameworks::is_framework(entry.label.compiler);
  });
}

bool has_ended_well(int status) {
  // A shell reports a child that a signal has ended with 128 and the signal's number.
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  return status == 0 || signal == SIGTERM || signal == SIGINT;
}

void CarriedRun::start(const std::function<void(Session&)>& save) {
  if (carrier_) publisher_.emplace(*carrier_, [this, save] { save(session_); });
}

CarryTotals CarriedRun::finish(std::optional<int> status, bool prunes) {
  using frameworks::Moment;
  publisher_.reset();
  if (!carrier_) return {};
  notices_.tolerate("end", [&] {
    carrier_->record(status && has_ended_well(*status) ? Moment::ended : Moment::failed, prunes);
  });
  const frameworks::Recorded& recorded = carrier_->recorded();
  return {carrier_->restored(),
          recorded.compiled,
          recorded.ids.size(),
          recorded.first_cause,
          {recorded.warm_frameworks.begin(), recorded.warm_frameworks.end()},
          notices_.first_doubt()};
}

}  // namespace gcache
