#include "base/process.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/child.hpp"
#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

std::vector<std::string> environment_with(const Variables& changes) {
  std::vector<std::string> variables;
  // After clearenv, `environ` is null.
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!changes.contains({*variable, std::strcspn(*variable, "=")}))
      variables.emplace_back(*variable);
  }
  for (const auto& [name, value] : changes) {
    if (!value.empty()) variables.push_back(std::string(name).append("=").append(value));
  }
  return variables;
}

// `files[i]` becomes the child's descriptor i.
std::unique_ptr<Child> spawn(const std::string& program, std::vector<std::string> args,
                             const std::vector<const File*>& files, const Variables& changes) {
  // Duplicate the files above the target numbers, so that no dup2 overwrites the source of a later
  // one.
  std::vector<File> copies;
  copies.reserve(files.size());
  for (const File* file : files)
    copies.push_back(File::duplicate(file->descriptor(), program, static_cast<int>(files.size())));
  args.insert(args.begin(), program);
  const ExecArrays arrays(std::move(args), changes);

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
    const int failure = posix_spawn(&process, program.c_str(), &actions, &traits, arrays.args(),
                                    arrays.variables());
    return failure == 0 ? process : -failure;
  });
  posix_spawn_file_actions_destroy(&actions);
  errno = -child->id();
  if (child->id() < 0) throw_errno("start", program);
  return child;
}

// Repeats a call on a helper's socket until it moves bytes, or returns 0 once the helper is gone.
// The socket alone does not show that it is gone, because a child that was forked without running
// the pthread_atfork handlers may hold the other end open.
template <class Move>
std::size_t move_bytes(const File& socket, const Child& helper, short event, Move move) {
  constexpr int milliseconds_between_looks = 100;
  for (bool has_ended = false;;) {
    const ssize_t moved = move();
    if (moved >= 0) return static_cast<std::size_t>(moved);
    if (has_ended || (errno != EAGAIN && errno != EINTR)) return 0;
    pollfd waited{socket.descriptor(), event, 0};
    has_ended = poll(&waited, 1, milliseconds_between_looks) <= 0 && helper.has_ended();
  }
}

// Sends `message` and reads the reply. A broken socket is not an error here, because the helper's
// exit status says more about what went wrong.
Blob converse(const File& socket, const Child& helper, std::string_view message) {
  const auto send_some = [&] {
    return send(socket.descriptor(), message.data(), message.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  };
  while (const std::size_t size = move_bytes(socket, helper, POLLOUT, send_some))
    message.remove_prefix(size);
  shutdown(socket.descriptor(), SHUT_WR);
  Spool reply;
  std::string piece(64 << 10, '\0');
  const auto receive_some = [&] {
    return recv(socket.descriptor(), piece.data(), piece.size(), MSG_DONTWAIT);
  };
  while (const std::size_t size = move_bytes(socket, helper, POLLIN, receive_some))
    reply.append({piece.data(), size});
  return reply.finish();
}

std::string ending_of(std::optional<int> known) {
  if (!known) return "ended";  // the host program reaps its children itself
  const int status = *known;
  if (WIFEXITED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return "was ended by signal " + std::to_string(WTERMSIG(status)) + " (" +
         strsignal(WTERMSIG(status)) + ")";
}

}  // namespace

ExecArrays::ExecArrays(std::vector<std::string> args, const Variables& changes)
    : args_(std::move(args)),
      variables_(environment_with(changes)),
      arg_pointers_(c_strings(args_)),
      variable_pointers_(c_strings(variables_)) {
  arg_pointers_.push_back(nullptr);
  variable_pointers_.push_back(nullptr);
}

HelperRun run_helper(const std::string& program, std::string_view message, const File& side_channel,
                     const Variables& changes) {
  const File printed = File::in_memory("a helper's output");
  auto [ours, theirs] = File::socket_pair(program);
  const auto child = spawn(program, {}, {&theirs, &printed, &printed, &side_channel}, changes);
  theirs = File();
  HelperRun run;
  run.process = child->id();
  try {
    run.reply = converse(ours, *child, message);
  } catch (const std::exception&) {
    // Otherwise the helper would block on writing its reply, while ~Child waits for it to exit.
    shutdown(ours.descriptor(), SHUT_RDWR);
    throw;
  }
  run.ending = ending_of(child->wait());
  run.printed = printed.contents();
  return run;
}

bool run_program(const std::string& program, const std::vector<std::string>& args,
                 const std::vector<const File*>& files, const Variables& changes) {
  return spawn(program, args, files, changes)->wait() == 0;
}

std::string find_helper(const std::string& name) {
  // This code may be linked into a library or a program in the helpers' directory, into libgcache,
  // or into the gcache command.
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&find_helper), &self) != 0 &&
      base_name(self.dli_fname).starts_with("libgcache")) {
    const std::string library = real_path(self.dli_fname).value_or(self.dli_fname);
    const bool is_helper = base_name(library).starts_with("libgcache-");
    return std::string(directory_of(library)) + (is_helper ? "" : GCACHE_HELPERS_FROM_LIB "/") +
           name;
  }
  const auto command = real_path("/proc/self/exe");
  if (!command) throw_errno("find the gcache program through", "/proc/self/exe");
  const std::string directory(directory_of(*command));
  return directory + (directory.ends_with("/gcache/") ? "" : GCACHE_HELPERS_FROM_BIN "/") + name;
}

std::vector<std::string> paths_on(std::string_view directories, const std::string& name) {
  std::vector<std::string> paths;
  if (directories.empty()) return paths;
  for (const std::string_view directory : split(directories, ':')) {
    paths.push_back(std::string(directory.empty() ? "." : directory) + "/" + name);
  }
  return paths;
}

std::optional<std::string> find_in_list(const char* variable, const std::string& name,
                                        const std::function<bool(const std::string&)>& fits) {
  const std::vector<std::string> paths = paths_on(get_env(variable).value_or(""), name);
  const auto found = std::ranges::find_if(paths, fits);
  return found != paths.end() ? std::optional(*found) : std::nullopt;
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
