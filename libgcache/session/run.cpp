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
#include "session/carried_run.hpp"
#include "session/environment.hpp"
#include "session/host_compilers.hpp"
#include "session/save.hpp"
#include "session/stopping.hpp"
#include "session/variables.hpp"

namespace gcache {
namespace {

std::set<std::string> ids_in(Session& session, const std::string& file) {
  std::set<std::string> ids;
  if (!may_hold_entries(file)) return ids;
  const auto entries = session.storage(file)->list();
  for (const Summary& entry : *entries) ids.insert(to_hex(view(entry.id)));
  return ids;
}

bool is_signed(Session& session, const std::string& file) {
  const Verified verified = jkt::verify(*session.storage(file), session.settings().on_progress);
  return verified.signed_entries + verified.signed_stages > 0;
}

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

// The final save has a timeout because the program's work is done, and the user has not asked to
// wait for the cache.
std::chrono::milliseconds final_save_timeout(const Settings& settings) {
  using namespace std::chrono_literals;
  return stop_signal() != 0 ? 2s
                            : std::max<std::chrono::milliseconds>(10s, settings.remote_timeout);
}

// Adds the entries that the run used to `file`, and returns how many of them were new. `copy` is
// the local file that served hits during the run.
std::uint64_t add_to_file(Session& session, const std::string& file, const std::string& copy,
                          const RunTotals& totals, const frameworks::CarryTotals& items,
                          Reporter report) try {
  const Settings& settings = session.settings();
  const std::set<std::string> held = ids_in(session, copy);
  std::set<std::string> ids = totals.used_ids;
  ids.insert(items.used_ids.begin(), items.used_ids.end());
  for (const EntryId& stage : totals.used_stages) {
    // A stage that the store lacks is no loss, as its compile hits without it.
    if (session.store().stored(stage)) ids.insert(to_hex(view(stage)));
  }
  std::erase_if(ids, [&](const std::string& id) { return held.contains(id); });
  const std::string name = remote::without_secrets(file);
  if (!ids.empty() && settings.signing_key.empty() &&
      (!settings.trusted_keys.empty() || (!held.empty() && is_signed(session, copy)))) {
    throw Error(name + " has to be signed, and GCACHE_SIGN is not set");
  }
  const Written written =
      ids.empty() ? Written()
                  : save_store(session, file,
                               {.merge = true, .ids = ids, .timeout = final_save_timeout(settings)},
                               items.superseded);
  if (const std::uint64_t lacking = totals.unstored + written.not_found) {
    report.warning(name + " lacks " + counted(lacking, "compile", "compiles") +
                   " of this run that the store did not keep");
  }
  if (written.private_entries > 0) report.warning(name + ": " + describe_private(written));
  return written.added;
} catch (const std::exception& error) {
  report.warning(std::string(describe(error)) + "; nothing was added to it");
  return 0;
}

// `copy` is the local file that serves hits.
RunResult run_and_count(const RunOptions& options, const std::optional<std::string>& copy,
                        Variables variables, CarriedRun& carried, Reporter report) {
  std::optional<Journal> journal;
  RunResult result;
  try {
    variables[journal_variable] = journal.emplace().path();
    carried.start([&](Session& session, const frameworks::CarryTotals& items) {
      // The last save reports any problem.
      constexpr Printer quiet = [](const std::string&) {};
      if (options.file && !options.read_only)
        result.added +=
            add_to_file(session, *options.file, *copy, journal->totals(), items, {quiet, quiet});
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
    exec_program(options.args, variables, report.error);
  }
  result.items = carried.finish(result.status);
  try {
    result.totals = journal->totals();
    for (const std::string& warning : result.totals.warnings) report.warning(warning);
    journal->pass_on();
  } catch (const std::exception& error) {
    report.warning(describe(error));
  }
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
  if (options.carry.cold) scratch.emplace();
  // There is no store if HOME is not set, so use a temporary one. If that fails too, name a store
  // that cannot exist, which still lets the cache file serve hits.
  if (settings.folder.empty()) {
    try {
      settings.folder = (scratch ? *scratch : scratch.emplace()).path() + "/store";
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

  const bool knows_host_compilers =
      archive && std::ranges::any_of(archive->index().entries, [](const Summary& entry) {
        return is_host_compiler(entry.label.compiler);
      });
  Variables variables = caching_variables(settings, copy);
  // A file that is being recorded gets all of the program's items by itself. The index would also
  // give it those of earlier versions of the program.
  const bool uses_index = !options.file || options.read_only || !settings.remote.empty();
  CarriedRun carried(options.carry, options.args, settings, std::move(archive), uses_index,
                     report.warning);
  variables.merge(carried.variables());
  if (options.carry.cold) variables.merge(cold_variables(scratch->path()));
  for (const char* name : {modes_variable, program_modes_variable}) {
    if (!options.modes.empty() || get_env(name)) variables[name] = options.modes;
  }
  RunResult result = run_and_count(options, copy, std::move(variables), carried, report);
  result.knows_host_compilers = knows_host_compilers;
  if (options.file && !options.read_only) {
    result.added += add_to_file(session, *options.file, *copy, result.totals, result.items, report);
  }
  return result;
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
  CarriedRun carried(carry, shell, settings, std::move(archive), true, report.warning);
  Variables variables = caching_variables(settings, {});
  variables.merge(carried.variables());
  carried.start([](Session&, const frameworks::CarryTotals&) {});
  const int status = run_child(shell, variables, report.error);
  const frameworks::CarryTotals items = carried.finish(status);
  try {
    return {status,
            save_store(session, file, {.merge = true, .timeout = final_save_timeout(settings)},
                       items.superseded)};
  } catch (const Error& error) {
    throw Error(error.what() + ("; the shell's store is kept in " + store.keep()));
  }
}

void carry_for_shell(pid_t shell, const std::optional<std::string>& file,
                     const frameworks::CarryOptions& carry, const std::string& modes,
                     Settings settings, Reporter report, void (*print)(const Variables&)) {
  std::unique_ptr<jkt::Archive> archive;
  try {
    if (file && may_hold_entries(*file)) archive = Session(settings).files().open_trusted(*file);
  } catch (const Error& error) {
    report.warning(error.what());
  }
  CarriedRun carried(carry, {"shell"}, std::move(settings), std::move(archive), true,
                     report.warning);
  Variables variables = carried.variables();
  std::optional<TemporaryDirectory> scratch;
  if (!modes.empty()) {
    variables.merge(cold_variables(scratch.emplace().path()));
    variables[program_modes_variable] = modes;
  }
  print(variables);
  // The parent leaves the directories to the child, so it must run no destructor.
  if (fork() != 0) _exit(0);
  setsid();
  // The shell waits for the end of this process's output.
  const File nothing = File::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(nothing.descriptor(), stream);
  carried.start([](Session&, const frameworks::CarryTotals&) {});
  while (kill(shell, 0) == 0) usleep(200'000);
  carried.finish(std::nullopt);
  scratch.reset();
  _exit(0);
}

}  // namespace gcache
