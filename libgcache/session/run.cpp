#include "session/run.hpp"

#include <unistd.h>
#include <csignal>
#include "base/atomic_file.hpp"
#include "base/claim.hpp"
#include "base/environment.hpp"
#include "base/temporary_directory.hpp"
#include "base/text.hpp"
#include "remote/remote_file.hpp"
#include "remote/url.hpp"
#include "session/early_hashing.hpp"
#include "session/environment.hpp"
#include "session/save.hpp"
#include "session/stopping.hpp"
#include "session/variables.hpp"

namespace gcache {
namespace {

// Downloads the cache file into `directory` for the program's processes to read, and returns the
// path of the copy. If there is no file at the URL, there is none at that path either.
std::string fetch(const std::string& url, const Settings& settings,
                  const TemporaryDirectory& directory) {
  std::string copy = directory.path() + "/copy.jkt";
  try {
    remote::RemoteFile(url, settings, settings.remote_timeout)
        .download(File::open(copy, O_RDWR | O_CREAT), [](std::string_view) {});
  } catch (const remote::Absent&) {
    remove_file(copy);
  }
  return copy;
}

// `copy` is the local file that serves hits.
RunResult run_and_record(const RunOptions& options, const std::optional<std::string>& copy,
                         Variables variables, std::vector<EntryId> prunable, Session& session,
                         CarriedRun& carried, Reporter report) {
  std::optional<Journal> journal;
  RunResult result;
  const bool records = options.file && !options.read_only;
  try {
    variables[journal_variable] = journal.emplace().path();
    carried.start([&](Session& own) {
      // The last save reports any problem.
      constexpr Printer quiet = [](const std::string&) {};
      if (!records) return;
      const RunTotals totals = journal->totals();
      result.file.added +=
          add_to_file(own, {*options.file, *copy, totals, carried.carrier()}, quiet).added;
    });
    result.status = run_child(options.args, variables, report.error);
  } catch (const ResourceError& error) {
    if (options.require_hits) {
      carried.finish(std::nullopt);
      throw;
    }
    report.warning(
        error.what() +
        std::string("; the program runs in gcache's place, and nothing is counted or saved"));
    variables.erase(journal_variable);
    variables.erase(frameworks::access_log_variable);
    exec_program(options.args, variables, report.error);
  }
  const bool prunes = options.prune && has_ended_well(result.status);
  if (options.prune && !prunes) report.warning("nothing is pruned, as the program has failed");
  result.items = carried.finish(result.status, prunes);
  try {
    result.totals = journal->totals();
    for (const std::string& warning : result.totals.warnings) report.warning(warning);
    journal->pass_on();
  } catch (const std::exception& error) {
    report.warning(describe(error));
  }
  if (!records) return result;
  if (prunes && !result.items.doubt.empty()) report.warning("nothing is pruned, for that reason");
  if (!prunes || !result.items.doubt.empty()) prunable.clear();
  const Recording recording{*options.file, *copy, result.totals, carried.carrier(),
                            std::move(prunable)};
  const RecordingResult last = add_to_file(session, recording, report.warning);
  result.file = {result.file.added + last.added, prunes ? last.removed : 0};
  keep_hits_in_store(session, recording);
  return result;
}

// A URL may hold a password, so the label is a digest.
std::string label_of_shell(const std::string& file) {
  return std::string(view(sha256(remote::is_url(file) ? file : absolute_path(file))));
}

// Does what a killed shell did not get to do. Returns whether it succeeded.
bool save_store_of_killed_shell(const std::string& store, const std::string& file,
                                Settings settings, Reporter report) try {
  settings.folder = store;
  Session session(settings);
  const Written written =
      save_store(session, file, {.merge = true, .timeout = final_save_timeout(settings)});
  report.warning("an earlier shell was killed; its store has added " +
                 counted(written.added, "entry", "entries") + " to " +
                 remote::without_secrets(file));
  return true;
} catch (const Error& error) {
  report.warning(error.what() + ("; the store of a shell that was killed is kept in " + store));
  return false;
}

}  // namespace

void check_cache_file(const std::string& file) {
  check_file_name(file);
  const auto stamp = stamp_of(file);
  if (descriptor_named(file) || (stamp && !stamp->is_file())) {
    throw_usage("'" + file + "' cannot be the cache, which is read again and again; name a file");
  }
}

RunResult run_cached(RunOptions options, Settings settings, Reporter report) {
  stop_when_asked(0);
  std::optional<TemporaryDirectory> scratch;
  // There is no store if HOME is not set, so use a temporary one. If that fails too, name a store
  // that cannot exist, which still lets the cache file serve hits.
  if (settings.folder.empty()) {
    try {
      settings.folder = scratch.emplace().path() + "/store";
    } catch (const Error&) {
      settings.folder = "/proc/gcache";
    }
  }
  Session session(settings);
  std::optional<std::string> copy = options.file;
  std::unique_ptr<jkt::Archive> archive;
  try {
    if (copy && remote::is_url(*copy))
      copy = fetch(*copy, settings, scratch ? *scratch : scratch.emplace());
    if (copy && may_hold_entries(*copy)) archive = session.files().open_trusted(*copy);
  } catch (const std::exception& error) {
    report.warning(std::string(describe(error)) + "; the cache file is neither used nor changed");
    options.file = copy = std::nullopt;
  }

  Variables variables = caching_variables(settings, copy);
  options.carry.read_only = options.read_only;
  options.carry.has_fixed_file = options.read_only && copy == options.file;
  std::vector<EntryId> prunable = ids_in(options.prune ? archive.get() : nullptr);
  const EarlyHashing hashing(settings.disabled ? nullptr : archive.get(), session.store(),
                             options.args);
  CarriedRun carried(options.carry, options.args, settings, std::move(archive), report);
  variables.merge(carried.variables());
  for (const char* name : {modes_variable, program_modes_variable}) {
    if (!options.modes.empty() || get_env(name)) variables[name] = options.modes;
  }
  return run_and_record(options, copy, std::move(variables), std::move(prunable), session, carried,
                        report);
}

ShellResult run_private_shell(const std::string& file, const frameworks::CarryOptions& carry,
                              Settings settings, Reporter report) {
  const std::string label = label_of_shell(file);
  recover_abandoned(label, [&](const std::string& store) {
    return save_store_of_killed_shell(store, file, settings, report);
  });
  TemporaryDirectory store("gcache-shell-", label);
  settings.folder = store.path();
  Session session(settings);
  std::unique_ptr<jkt::Archive> archive;
  try {
    if (may_hold_entries(file)) archive = session.files().open_trusted(file);
    if (archive) jkt::load(*archive, session.store(), settings.on_progress);
  } catch (const remote::Absent& absent) {
    report.warning(absent.what() + std::string("; it is made when the shell ends"));
  }
  const std::vector<std::string> shell{get_env("SHELL").value_or("/bin/sh")};
  CarriedRun carried(carry, shell, settings, std::move(archive), report);
  Variables variables = caching_variables(settings, {});
  variables.merge(carried.variables());
  carried.start();
  const int status = run_child(shell, variables, report.error);
  // A shell's status is that of whatever it ran last.
  carried.finish(0);
  try {
    return {status, save_entries(session, session.store(), file,
                                 {.merge = true, .timeout = final_save_timeout(settings)},
                                 {superseded_by(*session.store().list())})};
  } catch (const Error& error) {
    throw Error(error.what() + ("; the shell's store is kept in " + store.keep()));
  }
}

void carry_for_shell(pid_t shell, const std::optional<std::string>& file,
                     frameworks::CarryOptions carry, const std::string& modes, Settings settings,
                     Reporter report, void (*print)(const Variables&)) {
  // The path of the access log has the id of the process that stays, so that one does all the work.
  auto [done, waited_for] = File::socket_pair("the restoring of items");
  done.keep_in_child();
  const pid_t child = fork();
  if (child < 0) throw_errno("start", "a process");
  if (child > 0) {
    done = {};
    char nothing = 0;
    waited_for.read(&nothing, 1);
    _exit(0);
  }
  setsid();
  std::unique_ptr<jkt::Archive> archive;
  try {
    if (file && may_hold_entries(*file)) archive = Session(settings).files().open_trusted(*file);
  } catch (const Error& error) {
    report.warning(error.what());
  }
  carry.read_only = carry.has_fixed_file = file.has_value();
  std::optional<CarriedRun> carried(std::in_place, carry, std::vector<std::string>{"shell"},
                                    std::move(settings), std::move(archive), report);
  Variables variables = carried->variables();
  if (!modes.empty()) variables[program_modes_variable] = modes;
  print(variables);
  // The shell waits for the end of this process's output.
  const File nothing = File::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(nothing.descriptor(), stream);
  done = {};
  carried->start();
  while (kill(shell, 0) == 0) usleep(200'000);
  carried->finish(std::nullopt);
  carried.reset();
  _exit(0);
}

}  // namespace gcache
