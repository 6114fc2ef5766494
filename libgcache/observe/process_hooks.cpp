// Follows a compiler into the programs that it starts.
//
// Each program that has these hooks announces itself, and each attempt to start one is logged. So a
// program without them, because it is static or lost its environment, shows as a start with no
// announcement.
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "observe/log.hpp"

namespace gcache {
namespace {

using Texts = char* const*;

void note_fact(Access access, const char* text) {
  const std::size_t size = text != nullptr ? std::strlen(text) : 0;
  if (char* place = note_text(access, size); place != nullptr) std::copy_n(text, size, place);
}

void note_launch(const char* function, const char* program) {
  if (is_logging_tree()) {
    note_fact(Access::launch, program);
  } else {
    note(Access::escape, AT_FDCWD, function, false);
  }
}

// One that is absent here may be present elsewhere. A search of PATH leaves no path to say so.
void note_failed_launch(const char* program) {
  const bool is_path = std::strchr(program, '/') != nullptr;
  if (is_path) note(Access::probe, AT_FDCWD, program, true);
  note_fact(is_path ? Access::failed_launch : Access::escape, program);
}

// An exec that returns has failed.
int failed_exec(const char* program, int result) {
  note_failed_launch(program);
  return result;
}

int spawned(const char* program, int error) {
  if (error == 0) return 0;
  errno = error;
  note_failed_launch(program);
  return error;
}

// The words of an execl, and what follows them.
struct ListedWords {
  std::array<char*, 256> words{};
  Texts variables = environ;

  ListedWords(const char* first, va_list rest, bool has_variables) {
    words[0] = const_cast<char*>(first);
    for (std::size_t i = 1; words[i - 1] != nullptr; ++i) {
      if (i == words.size()) std::abort();
      words[i] = va_arg(rest, char*);
    }
    if (has_variables) variables = va_arg(rest, Texts);
  }
};

void note_libraries() {
  if (!is_logging_tree()) return;
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void*) {
        if (std::strchr(file->dlpi_name, '/') != nullptr) {
          note(Access::library, AT_FDCWD, file->dlpi_name, false, quiet_stamp_of(file->dlpi_name));
        }
        return 0;
      },
      nullptr);
}

bool is_stage(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return std::strcmp(slash != nullptr ? slash + 1 : path, "ptxas") == 0;
}

// Ends this process if gcache has done its work. If not, it goes on as if nobody had been asked.
void offer_to_gcache(const char* program, int count, char** words) {
  constexpr int max_words = 1000;
  const char* gcache = quiet_getenv(stage_server_variable);
  if (gcache == nullptr || count > max_words || !is_stage(program)) return;
  const pid_t child = fork();
  if (child == 0) {
    stop_logging();
    unsetenv("LD_PRELOAD");
    std::array<const char*, max_words + 2> line{stage_server_name, program};
    std::memcpy(&line[2], words + 1, static_cast<std::size_t>(count - 1) * sizeof *words);
    execv(gcache, const_cast<Texts>(line.data()));
    _exit(1);
  }
  int status = 1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) return;
  note_text(Access::served, 0);
  _exit(0);
}

__attribute__((constructor)) void announce_program(int count, char** words) {
  const char* log = quiet_getenv(observe_variable);
  if (log == nullptr || count < 1 || !begin_logging_tree(log)) return;
  const auto* program =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(*-int-to-ptr)
  note(Access::program, AT_FDCWD, program, false, quiet_stamp_of(program));
  const bool is_script = !quiet_stamp_of(program).same_file(quiet_stamp_of("/proc/self/exe"));
  if (is_script) note(Access::interpreter, AT_FDCWD, words[0], false, quiet_stamp_of(words[0]));
  for (int i = 0; i < count; ++i) note_fact(Access::word, words[i]);
  note_fact(Access::program_path, quiet_getenv("PATH"));
  note_fact(Access::library_path, quiet_getenv("LD_LIBRARY_PATH"));
  note_libraries();
  offer_to_gcache(program, count, words);
}

// For those that it has loaded since. A hook on dlopen would change where that looks.
__attribute__((destructor)) void note_late_libraries() { note_libraries(); }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
#define EXEC_HOOK(name, parameters, arguments)                 \
  HOOK(int, name, #name, parameters, note_launch(#name, path); \
       return failed_exec(path, real arguments))
#define LISTED_EXEC_HOOK(name, vector_twin, has_variables)                                         \
  HOOK(int, name, #name, (Path path, const char* first, ...), va_list rest; va_start(rest, first); \
       const ListedWords listed(first, rest, has_variables); va_end(rest);                         \
       return hook_##vector_twin(path, listed.words.data(), listed.variables))
#define SPAWN_HOOK(name)                                                                      \
  HOOK(int, name, #name,                                                                      \
       (pid_t * child, Path path, void* actions, void* traits, Texts words, Texts variables), \
       note_launch(#name, path);                                                              \
       return spawned(path, real(child, path, actions, traits, words, variables)))
// NOLINTEND(bugprone-macro-parentheses)

EXEC_HOOK(execv, (Path path, Texts words), (path, words))
EXEC_HOOK(execvp, (Path path, Texts words), (path, words))
EXEC_HOOK(execve, (Path path, Texts words, Texts variables), (path, words, variables))
EXEC_HOOK(execvpe, (Path path, Texts words, Texts variables), (path, words, variables))
LISTED_EXEC_HOOK(execl, execve, false)
LISTED_EXEC_HOOK(execlp, execvpe, false)
LISTED_EXEC_HOOK(execle, execve, true)
SPAWN_HOOK(posix_spawn)
SPAWN_HOOK(posix_spawnp)

HOOK(int, system, "system", (const char* command), note_launch("system", "/bin/sh");
     return real(command))
HOOK(FILE*, popen, "popen", (const char* command, const char* mode),
     note_launch("popen", "/bin/sh");
     return real(command, mode))
HOOK(int, fexecve, "fexecve", (int file, Texts words, Texts variables),
     note(Access::escape, AT_FDCWD, "fexecve", false);
     return real(file, words, variables))
HOOK(pid_t, fork, "fork", (), if (!is_logging_tree()) note(Access::escape, AT_FDCWD, "fork", false);
     return real())
HOOK(int, dlclose, "dlclose", (void* library), note_libraries(); return real(library))

}  // namespace gcache
