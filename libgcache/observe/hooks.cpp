// Stands between a compiler and libc, and logs what the compiler asks of the file system and the
// environment.
//
// A hook can run inside the host's allocator or after a fork, so nothing here allocates, locks or
// needs the C++ runtime, and errno is left as the real call set it. The hooks get their libc names
// from assembler labels: libc's headers declare those names differently from version to version,
// and some of them (the __xstat family) not at all any more.
#include "observe/hooks.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static_assert(sizeof(struct stat) == sizeof(struct stat64), "one hook serves both layouts");

namespace gcache {
namespace {

std::atomic<int> log_descriptor = -1;
std::atomic<bool> skip_marks = false;
std::atomic<bool> complete = true;

void append(const AccessRecord& record, const char* name) {
  const std::array<iovec, 2> parts{{{const_cast<AccessRecord*>(&record), sizeof record},
                                    {const_cast<char*>(name), record.name_size}}};
  const auto size = static_cast<ssize_t>(sizeof record + record.name_size);
  if (writev(log_descriptor, parts.data(), parts.size()) != size) complete = false;
}

void note(Access access, int folder, const char* name, bool failed, const Stamp& stamp = {}) {
  if (log_descriptor < 0 || name == nullptr || *name == '\0') return;
  const int error = errno;
  AccessRecord record{access, failed ? error : 0, 0, now_nanoseconds(CLOCK_REALTIME_COARSE), stamp};
  std::array<char, 2 * std::size_t{PATH_MAX}> whole;  // NOLINT(*-member-init): seldom needed
  if (folder != AT_FDCWD && *name != '/') {
    std::array<char, 32> link{};
    snprintf(link.data(), link.size(), "/proc/self/fd/%d", folder);
    const long size = syscall(SYS_readlinkat, AT_FDCWD, link.data(), whole.data(), PATH_MAX);
    if (size > 0) {
      snprintf(whole.data() + size, PATH_MAX, "/%s", name);
      name = whole.data();
    } else {
      complete = false;
    }
  }
  record.name_size = std::strlen(name);
  append(record, name);
  errno = error;
}

int note_open(int folder, const char* path, bool writes, int descriptor) {
  if (log_descriptor < 0) return descriptor;
  struct stat status = {};
  if (descriptor >= 0) fstat(descriptor, &status);
  note(writes ? Access::write : Access::read, folder, path, descriptor < 0, Stamp::of(status));
  return descriptor;
}

int note_flags_open(int folder, const char* path, int flags, int descriptor) {
  const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC)) != 0;
  return note_open(folder, path, writes, descriptor);
}

FILE* note_stream(const char* path, const char* mode, FILE* stream) {
  const bool writes = *mode != 'r' || std::strchr(mode, '+') != nullptr;
  const int descriptor = note_open(AT_FDCWD, path, writes, stream != nullptr ? fileno(stream) : -1);
  std::array<char, 3> start{};
  if (descriptor >= 0 && !writes && skip_marks &&
      pread(descriptor, start.data(), start.size(), 0) == 3 &&
      std::memcmp(start.data(), "\xef\xbb\xbf", 3) == 0) {
    lseek(descriptor, 3, SEEK_SET);
  }
  return stream;
}

Access stat_access(int flags) {
  return (flags & AT_SYMLINK_NOFOLLOW) != 0 ? Access::link : Access::probe;
}

int note_stat(int folder, const char* path, int flags, const struct stat* status, int result) {
  note(stat_access(flags), folder, path, result != 0, result == 0 ? Stamp::of(*status) : Stamp());
  return result;
}

template <class Result>
Result note_number(Access access, int folder, const char* path, Result result) {
  note(access, folder, path, result < 0);
  return result;
}

template <class Result>
Result* note_pointer(Access access, const char* path, Result* result) {
  note(access, AT_FDCWD, path, result == nullptr);
  return result;
}

mode_t mode_argument(int flags, va_list rest) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  return has_mode ? va_arg(rest, mode_t) : 0;
}

// The function that `Hook` stands in for. Looking it up allocates only if it fails.
template <auto Hook>
decltype(Hook) next(const char* symbol) {
  static std::atomic<void*> found;
  if (found == nullptr) found = dlsym(RTLD_NEXT, symbol);
  return reinterpret_cast<decltype(Hook)>(found.load());
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists

// Defines the hook of `symbol`; its body can call `real`.
#define HOOK(Result, name, symbol, parameters, ...)                                     \
  __attribute__((visibility("default"))) Result hook_##name parameters __asm__(symbol); \
  Result hook_##name parameters {                                                       \
    [[maybe_unused]] const auto real = [](auto... arguments) {                          \
      return next<&hook_##name>(symbol)(arguments...);                                  \
    };                                                                                  \
    __VA_ARGS__;                                                                        \
  }

#define READ_MODE                                 \
  va_list rest;                                   \
  va_start(rest, flags);                          \
  const mode_t mode = mode_argument(flags, rest); \
  va_end(rest)

// `bits` is empty or 64.
#define OPEN_HOOKS(bits)                                                                         \
  HOOK(int, open##bits, "open" #bits, (const char* path, int flags, ...), READ_MODE;             \
       return note_flags_open(AT_FDCWD, path, flags, real(path, flags, mode)))                   \
  HOOK(int, openat##bits, "openat" #bits, (int at, const char* path, int flags, ...), READ_MODE; \
       return note_flags_open(at, path, flags, real(at, path, flags, mode)))                     \
  HOOK(int, checked_open##bits, "__open" #bits "_2", (const char* path, int flags),              \
       return note_flags_open(AT_FDCWD, path, flags, real(path, flags)))                         \
  HOOK(int, checked_openat##bits, "__openat" #bits "_2", (int at, const char* path, int flags),  \
       return note_flags_open(at, path, flags, real(at, path, flags)))                           \
  HOOK(int, creat##bits, "creat" #bits, (const char* path, mode_t mode),                         \
       return note_open(AT_FDCWD, path, true, real(path, mode)))                                 \
  HOOK(FILE*, fopen##bits, "fopen" #bits, (const char* path, const char* mode),                  \
       return note_stream(path, mode, real(path, mode)))                                         \
  HOOK(FILE*, freopen##bits, "freopen" #bits, (const char* path, const char* mode, FILE* old),   \
       return note_stream(path, mode, real(path, mode, old)))

// dlsym no longer finds the __xstat family, so those hooks call their modern twins.
#define STAT_HOOKS(bits)                                                               \
  HOOK(int, stat##bits, "stat" #bits, (const char* path, struct stat* out),            \
       return note_stat(AT_FDCWD, path, 0, out, real(path, out)))                      \
  HOOK(int, lstat##bits, "lstat" #bits, (const char* path, struct stat* out),          \
       return note_stat(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, out, real(path, out)))    \
  HOOK(int, fstatat##bits, "fstatat" #bits,                                            \
       (int at, const char* path, struct stat* out, int flags),                        \
       return note_stat(at, path, flags, out, real(at, path, out, flags)))             \
  HOOK(int, xstat##bits, "__xstat" #bits, (int, const char* path, struct stat* out),   \
       return hook_stat##bits(path, out))                                              \
  HOOK(int, lxstat##bits, "__lxstat" #bits, (int, const char* path, struct stat* out), \
       return hook_lstat##bits(path, out))                                             \
  HOOK(int, fxstatat##bits, "__fxstatat" #bits,                                        \
       (int, int at, const char* path, struct stat* out, int flags),                   \
       return hook_fstatat##bits(at, path, out, flags))

#define PATH_HOOK(name, access, at, parameters, arguments) \
  HOOK(int, name, #name, parameters, return note_number(access, at, path, real arguments))

#define ESCAPE_HOOK(Result, name, parameters, arguments)                              \
  HOOK(Result, name, #name, parameters, note(Access::escape, AT_FDCWD, #name, false); \
       return real arguments)

// NOLINTEND(bugprone-macro-parentheses)

using Path = const char*;
using Words = char* const*;

OPEN_HOOKS()
OPEN_HOOKS(64)
STAT_HOOKS()
STAT_HOOKS(64)

HOOK(int, statx, "statx", (int at, Path path, int flags, unsigned mask, void* out),
     return note_number(stat_access(flags), at, path, real(at, path, flags, mask, out)))
PATH_HOOK(access, Access::probe, AT_FDCWD, (Path path, int mode), (path, mode))
PATH_HOOK(eaccess, Access::probe, AT_FDCWD, (Path path, int mode), (path, mode))
PATH_HOOK(euidaccess, Access::probe, AT_FDCWD, (Path path, int mode), (path, mode))
PATH_HOOK(faccessat, stat_access(flags), at, (int at, Path path, int mode, int flags),
          (at, path, mode, flags))

HOOK(ssize_t, readlink, "readlink", (Path path, char* out, size_t size),
     return note_number(Access::link, AT_FDCWD, path, real(path, out, size)))
HOOK(ssize_t, readlinkat, "readlinkat", (int at, Path path, char* out, size_t size),
     return note_number(Access::link, at, path, real(at, path, out, size)))
HOOK(ssize_t, checked_readlink, "__readlink_chk", (Path path, char* out, size_t size, size_t room),
     return note_number(Access::link, AT_FDCWD, path, real(path, out, size, room)))
HOOK(char*, realpath, "realpath", (Path path, char* out),
     return note_pointer(Access::real_path, path, real(path, out)))
HOOK(char*, checked_realpath, "__realpath_chk", (Path path, char* out, size_t room),
     return note_pointer(Access::real_path, path, real(path, out, room)))
HOOK(char*, canonicalize, "canonicalize_file_name", (Path path),
     return note_pointer(Access::real_path, path, real(path)))
HOOK(void*, opendir, "opendir", (Path path), return note_pointer(Access::listing, path, real(path)))

HOOK(char*, getenv, "getenv", (const char* name), note(Access::variable, AT_FDCWD, name, false);
     return real(name))
HOOK(char*, secure_getenv, "secure_getenv", (const char* name),
     note(Access::variable, AT_FDCWD, name, false);
     return real(name))

PATH_HOOK(mkdir, Access::write, AT_FDCWD, (Path path, mode_t mode), (path, mode))
PATH_HOOK(mkdirat, Access::write, at, (int at, Path path, mode_t mode), (at, path, mode))
PATH_HOOK(rmdir, Access::write, AT_FDCWD, (Path path), (path))
PATH_HOOK(remove, Access::write, AT_FDCWD, (Path path), (path))
PATH_HOOK(unlink, Access::write, AT_FDCWD, (Path path), (path))
PATH_HOOK(unlinkat, Access::write, at, (int at, Path path, int flags), (at, path, flags))
PATH_HOOK(rename, Access::write, AT_FDCWD, (Path from, Path path), (from, path))

ESCAPE_HOOK(int, chdir, (Path path), (path))
ESCAPE_HOOK(int, fchdir, (int folder), (folder))
ESCAPE_HOOK(void*, fdopendir, (int folder), (folder))
ESCAPE_HOOK(pid_t, fork, (), ())
ESCAPE_HOOK(int, system, (const char* command), (command))
ESCAPE_HOOK(FILE*, popen, (const char* command, const char* mode), (command, mode))
ESCAPE_HOOK(int, execv, (Path path, Words words), (path, words))
ESCAPE_HOOK(int, execvp, (Path path, Words words), (path, words))
ESCAPE_HOOK(int, execve, (Path path, Words words, Words variables), (path, words, variables))
ESCAPE_HOOK(int, posix_spawn,
            (pid_t * child, Path path, void* actions, void* traits, Words words, Words variables),
            (child, path, actions, traits, words, variables))
ESCAPE_HOOK(int, posix_spawnp,
            (pid_t * child, Path path, void* actions, void* traits, Words words, Words variables),
            (child, path, actions, traits, words, variables))

namespace {

__attribute__((constructor)) void begin_if_asked() {
  const char* descriptor = hook_getenv(observe_variable);
  if (descriptor != nullptr) gcache_observe_begin(std::atoi(descriptor), false);
}

__attribute__((destructor)) void mark_the_end() {
  if (complete) note(Access::variable, AT_FDCWD, observe_end_mark, false);
}

}  // namespace
}  // namespace gcache

void gcache_observe_begin(int log, bool skip_byte_order_marks) {
  gcache::complete = true;
  gcache::skip_marks = skip_byte_order_marks;
  gcache::log_descriptor = log;
}

bool gcache_observe_end() {
  gcache::log_descriptor = -1;
  gcache::skip_marks = false;
  return gcache::complete;
}
