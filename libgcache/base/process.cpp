#include "base/process.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/child.hpp"
#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

std::vector<std::string> environment_with(const Changes& changes) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!changes.contains({*variable, std::strcspn(*variable, "=")}))
      variables.emplace_back(*variable);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) variables.push_back(std::string(name).append("=").append(value));
  }
  return variables;
}

// `files[i]` becomes the child's descriptor i.
std::unique_ptr<Child> spawn(const std::string& program, const std::vector<std::string>& words,
                             const std::vector<const File*>& files, const Changes& changes) {
  // Copies above the targets, so that no dup2 overwrites the source of a later one.
  std::vector<File> copies;
  for (const File* file : files) {
    const int copy = fcntl(file->descriptor(), F_DUPFD_CLOEXEC, files.size());
    if (copy < 0) throw_errno("start", program);
    copies.emplace_back(copy, file->name());
  }
  std::vector<const char*> arguments = c_strings(words);
  arguments.insert(arguments.begin(), program.c_str());
  arguments.push_back(nullptr);

  const std::vector<std::string> variables = environment_with(changes);
  std::vector<const char*> environment = c_strings(variables);
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const File& copy : copies) {
    posix_spawn_file_actions_adddup2(&actions, copy.descriptor(), target++);
  }
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  posix_spawnattr_t traits;
  posix_spawnattr_init(&traits);
  posix_spawnattr_setsigmask(&traits, &blocked);
  posix_spawnattr_setflags(&traits, POSIX_SPAWN_SETSIGMASK);
  auto child = std::make_unique<Child>([&] {
    pid_t process = 0;
    const int failure =
        posix_spawn(&process, program.c_str(), &actions, &traits,
                    const_cast<char**>(arguments.data()), const_cast<char**>(environment.data()));
    return failure == 0 ? process : -failure;
  });
  posix_spawn_file_actions_destroy(&actions);
  errno = -child->id();
  if (child->id() < 0) throw_errno("start", program);
  return child;
}

// A helper that dies breaks the socket. How it ended is the news then, so that is no error here.
std::string exchange(const File& socket, std::string_view message) {
  while (!message.empty()) {
    const ssize_t sent = send(socket.descriptor(), message.data(), message.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return {};
    if (sent > 0) message.remove_prefix(static_cast<std::size_t>(sent));
  }
  shutdown(socket.descriptor(), SHUT_WR);
  std::string reply;
  try {
    socket.drain([&](std::string_view piece) { reply += piece; });
  } catch (const Error&) {
    reply.clear();
  }
  return reply;
}

std::string ending_of(std::optional<int> known) {
  if (!known) return "ended";  // the host program reaps its children itself
  const int status = *known;
  if (WIFEXITED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return "was ended by signal " + std::to_string(WTERMSIG(status)) + " (" +
         strsignal(WTERMSIG(status)) + ")";
}

}  // namespace

HelperRun run_helper(const std::string& program, std::string_view message, const File& side_channel,
                     const Changes& changes) {
  const File printed = File::in_memory("a helper's output");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("start", program);
  }
  const File ours(ends[0], program);
  File theirs(ends[1], program);
  const auto child = spawn(program, {}, {&theirs, &printed, &printed, &side_channel}, changes);
  theirs = File();
  HelperRun run;
  run.process = child->id();
  run.reply = exchange(ours, message);
  run.ending = ending_of(child->wait());
  run.printed = printed.contents();
  return run;
}

bool run_program(const std::string& program, const std::vector<std::string>& words,
                 const std::vector<const File*>& files, const Changes& changes) {
  return spawn(program, words, files, changes)->wait() == 0;
}

std::string find_helper(const std::string& name) {
  // This code is in a library among the helpers, in one beside their folder, or in the command.
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&find_helper), &self) != 0 &&
      base_name(self.dli_fname).starts_with("libgcache")) {
    const std::string library = real_path(self.dli_fname).value_or(self.dli_fname);
    const bool is_helper = base_name(library).starts_with("libgcache-");
    return std::string(folder_of(library)) + (is_helper ? "" : "gcache/") + name;
  }
  const auto command = real_path("/proc/self/exe");
  if (!command) throw_errno("find the gcache program through", "/proc/self/exe");
  return std::string(folder_of(*command)) + GCACHE_HELPERS_FROM_BIN "/" + name;
}

std::optional<std::string> find_in_list(const char* variable, const std::string& name,
                                        const std::function<bool(const std::string&)>& fits) {
  const auto folders = setting(variable);
  if (!folders) return std::nullopt;
  for (const std::string_view folder : split(*folders, ':')) {
    std::string path = std::string(folder.empty() ? "." : folder) + "/" + name;
    if (fits(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_on_path(const std::string& name) {
  return find_in_list("PATH", name,
                      [](const std::string& path) { return access(path.c_str(), X_OK) == 0; });
}

std::optional<std::string> boot_id() {
  const File file = File::try_open("/proc/sys/kernel/random/boot_id", O_RDONLY);
  if (!file) return std::nullopt;
  return file.read_at(0, 36);
}

}  // namespace gcache
