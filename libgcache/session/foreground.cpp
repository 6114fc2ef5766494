#include "session/foreground.hpp"

#include <sys/wait.h>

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

Launcher::Exit run_in_foreground(const Invocation& command, const Variables& variables,
                                 const File& out, const File& errors) {
  std::vector<std::string> args = command.args;
  args.insert(args.begin(), command.program);
  // Errors are not reported here. If the compiler cannot be executed, launch() tries again and
  // reports that.
  const int status = run_child(
      args, variables, [](const std::string&) {}, &out, &errors);
  const bool was_ended =
      WIFSIGNALED(status) && (asks_to_stop(WTERMSIG(status)) || WTERMSIG(status) == SIGKILL);
  return {status, was_ended || stop_signal() != 0};
}

}  // namespace

Launcher foreground_launcher() {
  return {run_in_foreground, others_preloaded(), stage_through_cache};
}

}  // namespace gcache
