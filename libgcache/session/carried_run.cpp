#include "session/carried_run.hpp"

#include <sys/wait.h>

namespace gcache {
namespace {

Settings for_carrying(Settings settings, Printer warning) {
  settings.warnings.clear();
  settings.on_progress = {};
  settings.on_warning = warning;
  return settings;
}

}  // namespace

CarriedRun::CarriedRun(const frameworks::CarryOptions& options, std::vector<std::string> command,
                       Settings settings, std::unique_ptr<jkt::Archive> file, bool uses_index,
                       Printer warning)
    : session_(for_carrying(std::move(settings), warning)) {
  const auto warn = [this](const std::string& text) {
    session_.warn_once(text + " (the program goes on)");
  };
  // A container with nothing writable has lost nothing if its file has no items.
  const bool is_missed = (file && has_items(*file)) || options.bytecode ||
                         !options.directories.empty() || !options.depends_on.empty();
  try {
    if (!options.carries_anything() || session_.engine() == nullptr) return;

    carrier_.emplace(options, std::move(command),
                     frameworks::Carrier::Cache{session_.store(), session_.tier(), session_.trust(),
                                                session_.settings().remote_timeout, warn});
    carrier_->restore(std::move(file), uses_index);
  } catch (const std::exception& error) {
    carrier_.reset();
    if (is_missed) warn(std::string(describe(error)) + "; the frameworks' caches are not carried");
  }
}

bool has_items(Storage& storage) {
  const auto entries = storage.list();
  return std::ranges::any_of(*entries, [](const Summary& entry) {
    return frameworks::is_framework(entry.label.compiler);
  });
}

void CarriedRun::start(const std::function<void(Session&, const frameworks::CarryTotals&)>& save) {
  if (carrier_) publisher_.emplace(*carrier_, [this, save] { save(session_, carrier_->totals()); });
}

frameworks::CarryTotals CarriedRun::finish(std::optional<int> status) {
  using Moment = frameworks::Carrier::Moment;
  publisher_.reset();
  if (!carrier_) return {};
  // A shell reports a child that was killed with a status above 128.
  const bool has_exited = status && WIFEXITED(*status) && WEXITSTATUS(*status) < 128;
  carrier_->publish(has_exited ? Moment::exited : Moment::killed);
  frameworks::CarryTotals totals = carrier_->totals();
  carrier_.reset();
  return totals;
}

}  // namespace gcache
