// `gcache nvcc ...`, and every other way of being put before a compiler. Whatever is not served
// from the cache is left to the real compiler, which then gives its own messages and status.
#include <unistd.h>

#include <cstdlib>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cache/store.hpp"
#include "commands.hpp"
#include "compilers/nvcc/compilation.hpp"
#include "gcache/gcache.hpp"
#include "preload/guest.hpp"
#include "preload/session.hpp"
#include "run/child.hpp"

namespace gcache::cli {
namespace {

using Words = std::vector<std::string>;

Words words_from(char** word) {
  Words words;
  for (; *word != nullptr; ++word) words.emplace_back(*word);
  return words;
}

// A link to gcache may stand in for the compiler, here or on PATH.
std::optional<std::string> find_real(const std::string& name) {
  const auto self = stamp_of("/proc/self/exe");
  const auto is_gcache = [&](const std::string& path) {
    const auto stamp = stamp_of(path);
    return stamp && self && stamp->same_file(*self);
  };
  if (contains(name, "/") && !is_gcache(name)) return name;
  return find_in_list("PATH", std::string(base_name(name)), [&](const std::string& path) {
    return access(path.c_str(), X_OK) == 0 && !is_gcache(path);
  });
}

std::optional<int> serve_ptxas(const PtxasCommand& command) {
  // A question such as --version is no compile.
  if (command.inputs.empty() && command.options == command.words) return std::nullopt;
  PtxasCompilation compilation(command);
  const auto outputs = outputs_through_cache(compilation);
  if (!outputs) return std::nullopt;
  deliver(command, *outputs);
  return 0;
}

std::string base_folder() {
  std::string folder = setting("GCACHE_BASE_DIR").value_or("");
  if (folder.empty() || folder.starts_with('/')) return folder;
  warn_program("GCACHE_BASE_DIR is ignored, as " + folder + " is no absolute path");
  return {};
}

std::optional<int> serve_nvcc(NvccCommand command) {
  NvccCompilation compilation(
      std::move(command), base_folder(),
      [](const Words& words, const Variables& variables, const File& out, const File& errors) {
        return run_child(words, variables, &out, &errors);
      });
  const auto outputs = outputs_through_cache(compilation);
  if (compilation.status()) return compilation.status();
  if (!outputs) return std::nullopt;
  compilation.restore(*outputs);
  return 0;
}

// For `why`: the last word that names a file of its own.
std::string subject_of(const std::string& program, const Words& words) {
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    const bool is_output = word + 1 != words.rend() && is_any_of(*(word + 1), {"-o", "-MF", "-MT"});
    if (!is_output && !word->starts_with('-') && contains(*word, ".") && stamp_of(*word))
      return *word;
  }
  return std::string(base_name(program));
}

// Returns a status as waitpid gives it, or nothing if the compiler is yet to run.
std::optional<int> serve(const std::string& program, const Words& words) try {
  const std::string name(base_name(program));
  if (name.starts_with("ptxas")) return serve_ptxas({program, words});
  if (name.starts_with("nvcc")) return serve_nvcc({program, words});
  throw Uncacheable(uncached::unsupported, name + " is not nvcc or ptxas");
} catch (const Uncacheable& cause) {
  record_uncached({std::string(base_name(program)), "", ""}, subject_of(program, words), cause);
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // a file that the compiler cannot use either
}

}  // namespace

bool names_compiler(const std::string& word) {
  // As in x86_64-linux-gnu-g++-12.
  for (const std::string_view part : split(base_name(word), '-')) {
    if (is_any_of(part,
                  {"nvcc", "ptxas", "nvlink", "fatbinary", "cc", "c++", "gcc", "g++", "clang",
                   "clang++", "nvc", "nvc++", "icx", "icpx", "mpicc", "mpicxx", "gfortran"})) {
      return true;
    }
  }
  return false;
}

int launch(char** words) {
  const auto program = find_real(words[0]);
  if (!program) throw Error(std::string("cannot run ") + words[0] + ": it is not on PATH");
  // Within a compile that is being watched, this is just one more step.
  if (access(program->c_str(), X_OK) == 0 && !setting(observe_variable)) {
    if (const auto status = serve(*program, words_from(words + 1))) return end_like(*status);
  }
  if (starts_with_any(base_name(*program), {"nvcc", "ptxas"}))
    setenv(real_compiler_variable, "1", 1);
  // Compilers find their own parts by this word, and must not find a link to gcache.
  if (find_on_path(words[0]) != program) words[0] = const_cast<char*>(program->c_str());
  execvp(program->c_str(), words);
  throw_errno("run", *program);
}

int run_stage(char** words) {
  const Settings settings = Settings::from_environment();
  Store store(settings.folder, settings.max_bytes);
  const PtxasCommand command(words[0], words_from(words + 1));
  return serve_stage(setting(stage_folder_variable).value_or(""), command, store.memo()) ? 0 : 1;
}

}  // namespace gcache::cli
