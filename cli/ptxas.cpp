#include "compilers/ptxas.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/errors.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "preload/guest.hpp"
#include "preload/session.hpp"

namespace gcache::cli {
namespace {

// False if the real ptxas has to run. It then gives its own messages and status.
bool serve_ptxas(const PtxasCommand& command) try {
  // A question such as --version is no compile.
  if (command.inputs.empty() && command.options == command.words) return false;
  PtxasCompilation compilation(command);
  const auto outputs = outputs_through_cache(compilation);
  if (!outputs) return false;
  // In place, as ptxas does: the caller may hold the file open.
  File cubin = File::open(command.output, O_WRONLY | O_CREAT | O_TRUNC);
  for (const Output& output : *outputs) {
    if (output.role == cubin_role) cubin.write(output.bytes);
  }
  cubin.close();
  for (const Output& output : *outputs) {
    if (output.role != stdout_role && output.role != stderr_role) continue;
    std::fwrite(output.bytes.data(), 1, output.bytes.size(),
                output.role == stdout_role ? stdout : stderr);
  }
  return true;
} catch (const Uncacheable& cause) {
  record_uncached({"ptxas", "", ""}, command.inputs.empty() ? "ptxas" : command.inputs.front(),
                  cause);
  return false;
} catch (const Error&) {
  return false;  // a file that ptxas cannot use either
}

}  // namespace

bool is_ptxas(const std::string& word) { return base_name(word).starts_with("ptxas"); }

int launch_ptxas(char** words) {
  const std::string name = words[0];
  std::vector<std::string> arguments;
  for (char** word = words + 1; *word != nullptr; ++word) arguments.emplace_back(*word);
  const auto program = contains(name, "/") ? name : find_on_path(name);
  if (program && access(program->c_str(), X_OK) == 0 &&
      serve_ptxas({*program, std::move(arguments)}))
    return 0;
  setenv(real_ptxas_variable, "1", 1);
  execvp(words[0], words);
  throw_errno("run", name);
}

}  // namespace gcache::cli
