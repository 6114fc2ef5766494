#include <algorithm>
#include <array>
#include <csignal>
#include <numeric>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "observe/hooks.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

constexpr std::array commands{&compile_command,  &run_command,    &env_command,     &shell_command,
                              &status_command,   &why_command,    &save_command,    &load_command,
                              &flush_command,    &enable_command, &disable_command, &merge_command,
                              &list_command,     &verify_command, &extract_command, &prune_command,
                              &retarget_command, &gbench_command};

void print_help() {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(commands.size() + 2);
  for (const Command* command : commands) rows.push_back({"", command->name, command->summary});
  rows.push_back({"", "ptxas", "Run ptxas through the cache"});
  rows.push_back({"", "nvcc", "Run nvcc through the cache; see `man gcache-nvcc`"});
  print(
      "gcache compiles GPU code once, keeps it, and moves it between machines as one file.\n\n"
      "Usage: gcache [COMMAND] [OPTIONS]\n\nCommands:\n" +
      table(rows) +
      "\nExamples:\n"
      "  gcache compile kernel.cu --arch sm_90    the second time takes milliseconds\n"
      "  gcache save kernels.jkt                  the whole cache as one file\n"
      "  gcache load kernels.jkt                  on another machine\n"
      "  gcache                                   the same as `gcache status`\n\n"
      "Settings: GCACHE_DIR, GCACHE_MAX_SIZE, GCACHE_DISABLE, GCACHE_BASE_DIR, GCACHE_REMOTE,\n"
      "          GCACHE_SIGN, GCACHE_TRUST, CUDA_HOME\n"
      "More: `gcache COMMAND --help`, `gcache --version`, `man gcache`\n");
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

const Command& command_named(const std::string& word) {
  const Command* nearest =
      *std::min_element(commands.begin(), commands.end(), [&](const Command* a, const Command* b) {
        return edit_distance(word, a->name) < edit_distance(word, b->name);
      });
  const std::size_t distance = edit_distance(word, nearest->name);
  if (distance == 0) return *nearest;
  throw_usage("'" + word + "' is not a command; " +
              (distance <= 2 ? "did you mean `gcache " + std::string(nearest->name) + "`?"
                             : "see `gcache --help`"));
}

int run(std::vector<std::string> words) {
  if (words.size() > 1 && words[0] == "help") words = {words[1], "--help"};
  const std::string first = words.empty() ? "--" : words[0];
  if (first == "--help" || first == "-h" || first == "help") {
    print_help();
    return 0;
  }
  if (first == "--version") {
    print(std::string("gcache ") + version() + "\n");
    return 0;
  }
  const bool named = !first.starts_with('-');
  const Command& command = named ? command_named(first) : status_command;
  if (named) words.erase(words.begin());
  CommandLine line(command, std::move(words));
  const int status = command.run(line);
  clear_progress();
  return status;
}

}  // namespace
}  // namespace gcache::cli

int main(int count, char** words) {
  using namespace gcache;
  try {
    // A limit on file size is then an error like a full disk. Unlike SIG_IGN, a handler does not
    // pass on to a program that gcache starts.
    if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
    if (count > 1 && std::string_view(words[0]) == stage_server_name)
      return cli::run_stage(words + 1);
    if (count > 0 && !contains(base_name(words[0]), "gcache") && cli::names_compiler(words[0]))
      return cli::launch(words);
    const bool is_launcher = count > 1 && words[1][0] != '-' &&
                             (contains(words[1], "/") || cli::names_compiler(words[1]));
    if (is_launcher) return cli::launch(words + 1);
    return cli::run({words + std::min(count, 1), words + count});
  } catch (const cli::HelpShown&) {
    return 0;
  } catch (const Error& error) {
    cli::print_error(error.what());
    return static_cast<int>(error.kind());
  } catch (const std::exception& error) {
    cli::print_error(error.what());
    return 1;
  }
}
