#include "session/foreground.hpp"

#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <list>
#include <memory>

#include "base/claim.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "session/child.hpp"
#include "session/process_cache.hpp"
#include "session/stopping.hpp"
#include "session/variables.hpp"

namespace gcache {
namespace {

// Returns LD_PRELOAD without the library of `gcache run`, which an observed command does not need.
std::string others_preloaded() {
  std::vector<std::string> libraries;
  const std::string list = get_env("LD_PRELOAD").value_or("");
  for (const std::string_view library : split(list, ':')) {
    if (!library.empty() && base_name(library) != preload_library) libraries.emplace_back(library);
  }
  return join(libraries, ":");
}

// Returns whether the command is a compile with stages, and so nvcc, that writes to the user's own
// temporary directory.
bool has_files_in_temporary_directory(const Variables& variables) {
  const auto stages = variables.find(stage_variable);
  return stages != variables.end() && !stages->second.empty() && !variables.contains("TMPDIR");
}

std::string temporary_prefix_of(pid_t nvcc) {
  std::array<char, 32> prefix{};
  std::snprintf(prefix.data(), prefix.size(), "tmpxft_%08x_", static_cast<unsigned>(nvcc));
  return prefix.data();
}

Launcher::Exit run_in_foreground(const Invocation& command, const Variables& variables,
                                 const File& out, const File& errors, std::list<Claim>& claims) {
  std::vector<std::string> args = command.args;
  args.insert(args.begin(), command.program);
  const auto claim_files = [&](pid_t child) {
    if (has_files_in_temporary_directory(variables))
      claims.emplace_back(Claim::Kind::prefix, temporary_prefix_of(child));
  };
  // Errors are not reported here. If the compiler cannot be executed, launch() tries again and
  // reports that.
  const int status = run_child(
      args, variables, [](const std::string&) {}, &out, &errors, claim_files);
  const bool was_ended =
      WIFSIGNALED(status) && (asks_to_stop(WTERMSIG(status)) || WTERMSIG(status) == SIGKILL);
  return {status, was_ended || stop_signal() != 0};
}

}  // namespace

Launcher foreground_launcher() {
  // The claims last as long as the launcher, because some of nvcc's files are kept after it ends.
  const auto run = [claims = std::make_shared<std::list<Claim>>()](
                       const Invocation& command, const Variables& variables, const File& out,
                       const File& errors) {
    return run_in_foreground(command, variables, out, errors, *claims);
  };
  return {run, others_preloaded(), stage_through_cache, {{"GCACHE_DISABLE", "1"}}};
}

}  // namespace gcache
