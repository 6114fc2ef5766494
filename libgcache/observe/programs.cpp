// The hooks do not see the search of PATH inside execvp, nor the loader's search for a library, nor
// a shell's look at its environment. Each is worked out here from what they do see.
//
// The search lists differ from machine to machine, so they are no inputs: what a name resolves to
// is. Folders that a compiler puts before the user's are the same wherever it runs, and there the
// name only has to stay absent.
#include "observe/programs.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/environment.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_script_bytes = 1 << 20;
constexpr std::array<const char*, 2> search_lists{"PATH", "LD_LIBRARY_PATH"};

bool is_shell(std::string_view path) {
  return is_any_of(base_name(path), {"sh", "dash", "bash", "ash", "ksh", "zsh"});
}

// A patch to one of these must not empty a fleet's cache.
bool is_system_runtime(std::string_view library) {
  const std::string_view name = base_name(library);
  return library.starts_with("/proc/") || contains(library, "/gconv/") ||
         starts_with_any(name,
                         {"ld-linux", "libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so",
                          "libutil.so", "libgcc_s.so", "libstdc++.so", "libnss_"});
}

// A path to an open file is none of these: it can stand for any input.
bool is_system_noise(std::string_view path) {
  return is_any_of(path, {"/dev/null", "/dev/tty", "/dev/urandom", "/dev/random"}) ||
         path.starts_with("/sys/") || (path.starts_with("/proc/") && !contains(path, "/fd/"));
}

std::vector<std::string> paths_on(std::string_view folders, const std::string& name) {
  std::vector<std::string> paths;
  if (folders.empty()) return paths;
  for (const std::string_view folder : split(folders, ':')) {
    paths.push_back(std::string(folder.empty() ? "." : folder) + "/" + name);
  }
  return paths;
}

Observation look_at(Access access, std::string name, int error = 0) {
  Observation seen;
  seen.access = access;
  seen.error = error;
  seen.name = std::move(name);
  return seen;
}

class NeedsFinder {
 public:
  void add(const Program& program, bool is_first) {
    const std::string& path = program.file.name;
    const bool runs_in_shell = is_shell(path) || is_shell(program.interpreter);
    check_interpreter(program, runs_in_shell);
    if (!is_shell(path)) add_own_file(program.file);
    // libc starts /bin/sh under its bare name.
    if (!is_first && path != "/bin/sh" &&
        (program.words.at(0) != path || !program.interpreter.empty())) {
      add_search("PATH", program.path_variable, path);
    }
    if (program.was_searched) check_search(program);
    for (const Observation& seen : program.observations) {
      if (seen.access == Access::library) {
        if (runs_in_shell || is_system_runtime(seen.name)) continue;
        add_own_file(seen);
        add_search("LD_LIBRARY_PATH", program.library_path_variable, seen.name);
      } else if (!is_noise(seen)) {
        needs_.observations.push_back(seen);
        if (runs_in_shell && seen.read_a_file()) add_words_of_script(seen.name);
        // It also tests programs, when it searches PATH.
        if (runs_in_shell && seen.access == Access::probe && seen.stamp.is_file() &&
            (seen.stamp.mode & S_IXUSR) == 0) {
          needs_.examined_files.insert(seen.name);
        }
      }
    }
    for (const std::string& word : program.words) {
      if (runs_in_shell) add_expanded_variables(word);
    }
  }

  TreeNeeds finish() {
    std::erase_if(needs_.observations, [&](const Observation& seen) {
      return seen.access == Access::probe && seen.error != 0 && searched_paths_.contains(seen.name);
    });
    for (const std::string& path : absent_paths_) {
      needs_.observations.push_back(look_at(Access::probe, path, ENOENT));
    }
    for (const std::string& name : variables_)
      needs_.observations.push_back(look_at(Access::variable, name));
    needs_.observations = without_repeats(std::move(needs_.observations));
    return std::move(needs_);
  }

 private:
  static bool is_noise(const Observation& seen) {
    // Where the working folder counts, its spelling in PWD is measured with it.
    if (seen.access == Access::variable)
      return is_any_of(seen.name, {"PWD", "PATH", "LD_LIBRARY_PATH"});
    return is_system_noise(seen.name) ||
           (seen.access == Access::link && seen.name.starts_with("/proc/"));
  }

  static void check_interpreter(const Program& program, bool runs_in_shell) {
    const std::string_view name = base_name(program.file.name);
    if (name == "date") throw Uncacheable(uncached::clock, "it ran " + program.file.name);
    if (is_any_of(name, {"stat", "ls", "find", "nproc", "hostname", "id", "whoami"})) {
      throw Uncacheable(uncached::unobserved, "it ran " + program.file.name);
    }
    // env starts the real interpreter, which is then looked at in its turn.
    const bool is_script = !program.interpreter.empty() && base_name(program.interpreter) != "env";
    if (!runs_in_shell &&
        (is_script || starts_with_any(name, {"python", "perl", "ruby", "node"}))) {
      throw Uncacheable(uncached::unobserved, program.file.name + " can heed any variable unseen");
    }
  }

  // A static program of the same name could have come first, and then started this one.
  static void check_search(const Program& program) {
    const std::string name(base_name(program.file.name));
    for (const std::string& path : paths_on(program.path_variable, name)) {
      if (access(path.c_str(), X_OK) != 0) continue;
      if (stamp_of(path) == program.file.stamp) return;
      throw Uncacheable(uncached::unobserved, path + " is linked statically, or was just replaced");
    }
  }

  void add_own_file(Observation file) {
    file.access = Access::read;
    needs_.observations.push_back(std::move(file));
  }

  // `list` is the variable as the program had it.
  void add_search(const std::string& variable, const std::string& list, const std::string& found) {
    const std::string users = setting(variable.c_str()).value_or("");
    const bool ends_in_users = list.ends_with(users);
    if (!ends_in_users) variables_.insert(variable);
    const std::string name(base_name(found));
    std::string_view own = list;
    if (ends_in_users && !users.empty())
      own = own.substr(0, std::max(own.size() - users.size(), std::size_t{1}) - 1);
    for (const std::string& path : paths_on(own, name)) {
      if (stamp_of(path)) return needs_.observations.push_back(look_at(Access::probe, path));
      absent_paths_.insert(path);
    }
    needs_.searches.insert("the " + name + " on " + variable);
    for (std::string& path : paths_on(users, name)) searched_paths_.insert(std::move(path));
  }

  void add_expanded_variables(std::string_view text) {
    for (std::size_t at = 0; (at = text.find('$', at)) != std::string_view::npos;) {
      at = std::min(text.find_first_not_of("${", at), text.size());
      add_variable(identifier_at_start_of(text.substr(at)));
    }
  }

  // Any word may be a variable: think of `printenv NAME` and `eval`.
  void add_words_of_script(const std::string& path) try {
    const std::string text = read_file(path, max_script_bytes);
    needs_.has_script = true;
    for (const char* trick : {"${!", ")T", "RANDOM", "SECONDS", "EPOCHREALTIME"}) {
      if (contains(text, trick)) throw Error(path + " has " + trick);
    }
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::string_view word = identifier_at_start_of(std::string_view(text).substr(at));
      add_variable(word);
      needs_.asks_for_working_folder = needs_.asks_for_working_folder || word == "pwd";
      at += word.size();
    }
  } catch (const Error& error) {
    throw Uncacheable(uncached::unobserved, error.what());
  }

  void add_variable(std::string_view name) {
    if (!name.empty() && !is_any_of(name, {"_", "PATH", "LD_LIBRARY_PATH"}))
      variables_.emplace(name);
  }

  TreeNeeds needs_;
  std::set<std::string> variables_;
  std::set<std::string> absent_paths_;
  std::set<std::string> searched_paths_;
};

}  // namespace

TreeNeeds needs_of(const std::vector<Program>& programs) {
  NeedsFinder finder;
  for (const Program& program : programs) finder.add(program, &program == programs.data());
  return finder.finish();
}

std::optional<std::string> searched_file(std::string_view fact) {
  for (const char* variable : search_lists) {
    const std::string ending = std::string(" on ") + variable;
    if (!fact.starts_with("the ") || !fact.substr(4).ends_with(ending)) continue;
    const std::string name(fact.substr(4, fact.size() - 4 - ending.size()));
    const auto found = find_in_list(variable, name, [&](const std::string& path) {
      return access(path.c_str(), variable == search_lists[0] ? X_OK : R_OK) == 0;
    });
    return found ? real_path(*found) : "";
  }
  return std::nullopt;
}

}  // namespace gcache
