// run, env and shell: three ways to start programs whose own compiles go through the cache.
#include "api/archives.hpp"
#include "base/atomic_file.hpp"
#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "commands.hpp"
#include "file_options.hpp"
#include "json.hpp"
#include "remote/remote_file.hpp"
#include "run/environment.hpp"
#include "source_guard.hpp"
#include "terminal.hpp"
#include "written.hpp"

namespace gcache::cli {
namespace {

void check_cache_file(const std::string& file) {
  check_file_name(file);
  const auto stamp = stamp_of(file);
  if (descriptor_named(file) || (stamp && !stamp->is_file())) {
    throw_usage("'" + file + "' cannot be the cache, which is read again and again; name a file");
  }
}

void warn_if_absent(const std::string& file) {
  if (!may_hold_entries(file)) print_warning(file + " is absent or empty, so it gives no hits");
}

std::set<std::string> ids_in(Cache& cache, const std::string& file) {
  std::set<std::string> ids;
  if (!may_hold_entries(file)) return ids;
  for (EntryInfo& entry : cache.list(file)) ids.insert(std::move(entry.id));
  return ids;
}

// The program's processes read a copy. There is none if there is no such file.
std::string fetch(const std::string& url, const Settings& settings, const TemporaryFolder& folder) {
  std::string copy = folder.path() + "/copy.jkt";
  try {
    remote::RemoteFile(url, settings)
        .download(File::open(copy, O_RDWR | O_CREAT), [](std::string_view) {});
  } catch (const remote::Absent&) {
    remove_file(copy);
  }
  return copy;
}

// Returns how many entries it gained. `copy` has what it held.
std::uint64_t add_to_file(Cache& cache, const std::string& file, const std::string& copy,
                          const RunTotals& totals, const Settings& settings) try {
  const std::set<std::string> held = ids_in(cache, copy);
  std::set<std::string> ids = totals.used_ids;
  std::erase_if(ids, [&](const std::string& id) { return held.contains(id); });
  const std::string name = remote::without_secrets(file);
  if (!ids.empty() && settings.signing_key.empty() &&
      (!settings.trusted_keys.empty() ||
       (!held.empty() && cache.verify(copy).signed_entries > 0))) {
    throw Error(name + " has to be signed, and GCACHE_SIGN is not set");
  }
  const std::uint64_t entries =
      ids.empty() ? 0 : cache.save(file, {.merge = true, .ids = ids}).entries;
  const std::uint64_t added = entries - std::min<std::uint64_t>(entries, held.size());
  if (const std::uint64_t lacking =
          totals.unstored + ids.size() - std::min<std::uint64_t>(added, ids.size())) {
    print_warning(name + " lacks " + counted(lacking, "compile", "compiles") +
                  " of this run that the store did not keep");
  }
  return added;
} catch (const Error& error) {
  print_warning(std::string(error.what()) + "; nothing was added to it");
  return 0;
}

std::string closing_line(const RunTotals& totals, std::uint64_t added, const std::string& file,
                         bool cold) {
  if (totals.hits + totals.misses + totals.uncached == 0) {
    return std::string("gcache: saw no compile") +
           (cold ? "" : "; if a framework's own cache is warm, try --cold");
  }
  return "gcache: " + counted(totals.hits, "hit", "hits") + ", " +
         counted(totals.misses, "miss", "misses") +
         (totals.uncached > 0 ? ", " + std::to_string(totals.uncached) + " uncached" : "") + ", " +
         format_seconds(static_cast<double>(totals.milliseconds_saved) / 1000) + " saved" +
         (added > 0
              ? "; added " + entries_text(added) + " to " + printable(remote::without_secrets(file))
              : "");
}

struct RunOrder {
  std::vector<std::string> words;
  std::optional<std::string> file;
  bool read_only = false;
  bool cold = false;
};

struct RunResult {
  int status = 0;
  RunTotals totals;
  std::uint64_t added = 0;
};

RunResult run_cached(RunOrder order, Settings settings) {
  std::optional<TemporaryFolder> scratch;
  if (order.cold) scratch.emplace();
  // Without HOME. If no folder can be made either, a store that cannot exist lets the file serve.
  if (settings.folder.empty()) {
    try {
      settings.folder = (scratch ? *scratch : scratch.emplace()).path() + "/store";
    } catch (const Error&) {
      settings.folder = "/proc/gcache";
    }
  }
  Cache cache(settings);
  std::optional<std::string> copy = order.file;
  try {
    if (copy && remote::is_url(*copy))
      copy = fetch(*copy, settings, scratch ? *scratch : scratch.emplace());
    if (copy) ids_in(cache, *copy);
  } catch (const Error& error) {
    print_warning(std::string(error.what()) + "; the cache file is neither used nor changed");
    order.file = copy = std::nullopt;
  }

  Variables variables = caching_variables(settings, copy);
  if (order.cold) variables.merge(cold_variables(scratch->path()));
  const Journal journal;
  variables[journal_variable] = journal.path();
  RunResult result{run_child(order.words, variables), journal.totals()};
  journal.pass_on();
  if (order.file && !order.read_only) {
    result.added = add_to_file(cache, *order.file, *copy, result.totals, settings);
  }
  return result;
}

int run_run(CommandLine& line) {
  RunOrder order;
  bool quiet = false;
  bool require_hits = false;
  order.words = line.take_rest("the program and its arguments");
  line.option("--cache", "FILE", order.file,
              "Take hits from FILE, and add to it what the run used");
  line.flag("--read-only", order.read_only, "Add nothing to FILE");
  line.flag("--cold", order.cold, "Give the frameworks' own caches empty folders");
  line.flag("--require-hits", require_hits, "Exit with 4 unless there were hits and nothing else");
  line.flag("-q,--quiet", quiet, "No closing line");
  TrustOption trust(line);
  line.parse();
  if (order.words.empty())
    throw_usage("name a program after --, as in `gcache run -- python app.py`");
  if (order.file) check_cache_file(*order.file);
  if (order.read_only && !order.file)
    throw_usage("--read-only is about the file that --cache names");
  if (order.read_only) warn_if_absent(*order.file);
  if (order.file && !order.read_only) refuse_to_overwrite_source(*order.file);

  const auto [status, totals, added] = run_cached(order, trust.settings("saving"));
  const std::uint64_t compiled = totals.misses + totals.uncached;
  // A program that failed may not have got as far as compiling.
  if (!quiet && (line.json() || status == 0 || totals.hits + compiled > 0)) {
    print_log((line.json() ? closing_json(totals, added)
                           : closing_line(totals, added, order.file.value_or(""), order.cold)) +
              "\n");
  }
  if (status != 0 || !require_hits || (compiled == 0 && totals.hits > 0)) return end_like(status);
  print_error("--require-hits: " + (compiled == 0
                                        ? "nothing was hit"
                                        : counted(compiled, "compile was", "compiles were") +
                                              " no hit, first " + totals.first_cause));
  return check_failed;
}

int run_env(CommandLine& line) {
  std::optional<std::string> file;
  line.option("--cache", "FILE", file, "Also take hits from FILE; it is only read");
  TrustOption trust(line);
  line.parse();
  if (file && remote::is_url(*file))
    throw_usage(
        "env needs a file on this machine; copy it here, as with `gcache merge URL -o FILE`");
  if (file) check_cache_file(*file);
  if (file) warn_if_absent(*file);
  // Each user of an image or a login script has a store of their own, unless one is named.
  Settings settings = trust.settings();
  settings.folder = setting("GCACHE_DIR").value_or("");
  const Variables variables = caching_variables(settings, file);
  if (line.json()) {
    print_json(variables);
  } else {
    print(as_exports(variables));
  }
  return 0;
}

// Returns the shell's status.
int visit_shell(const std::string& file, Settings settings, bool json) {
  TemporaryFolder store;
  settings.folder = store.path();
  Cache cache(settings);
  try {
    if (may_hold_entries(file)) cache.load(file);
  } catch (const remote::Absent& absent) {
    print_warning(absent.what() + std::string("; it is made when the shell ends"));
  }
  const int status =
      run_child({setting("SHELL").value_or("/bin/sh")}, caching_variables(settings, {}));
  try {
    report_written("saved", file, cache.save(file, {.merge = true}), json);
  } catch (const Error& error) {
    throw Error(error.what() + ("; the shell's store is kept in " + store.keep()));
  }
  return status;
}

int run_shell(CommandLine& line) {
  std::optional<std::string> file;
  line.option("FILE", "", file,
              "The .jkt file to start from and add to (default $HOME/.cache.jkt)");
  TrustOption trust(line);
  line.parse();
  if (!file) file = default_file();
  check_cache_file(*file);
  refuse_to_overwrite_source(*file);
  return end_like(visit_shell(*file, trust.settings(), line.json()));
}

}  // namespace

const Command run_command{
    "run", "Run a program, and cache the GPU code that it compiles",
    "  gcache run -- python app.py\n"
    "  gcache run --cold --cache app.jkt -- python app.py    records, or replays\n"
    "  gcache run --cache app.jkt --read-only --require-hits -- python app.py",
    run_run};

const Command env_command{"env", "Print the exports that cache every program's compiles",
                          "  eval \"$(gcache env)\"\n"
                          "  gcache env --cache /app/app.jkt >> /etc/profile.d/gcache.sh",
                          run_env};

const Command shell_command{"shell", "Start a shell with a private store, kept in a .jkt file",
                            "  gcache shell\n  gcache shell experiments.jkt", run_shell};

}  // namespace gcache::cli
