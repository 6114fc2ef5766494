// Logs what a compiler asks of the file system and the environment.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "observe/log.hpp"

static_assert(sizeof(struct stat) == sizeof(struct stat64), "one hook serves both layouts");

namespace gcache {
namespace {

int note_open(int folder, const char* path, bool writes, int descriptor) {
  if (!is_logging()) return descriptor;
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
  if (descriptor >= 0 && !writes && skips_byte_order_marks() &&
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

// nvcc removes its temporary files, and gcache wants a look at them.
bool is_spared(const char* path) {
  const char* ending = path != nullptr && is_logging_tree() ? std::strrchr(path, '.') : nullptr;
  const auto is = [&](const char* kind) { return std::strcmp(ending, kind) == 0; };
  if (ending == nullptr || !(is(".ii") || is(".ptx") || is(".module_id")) ||
      quiet_getenv(stage_folder_variable) == nullptr || !quiet_stamp_of(path).is_file()) {
    return false;
  }
  note(Access::spared, AT_FDCWD, path, false);
  return true;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists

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

// NOLINTEND(bugprone-macro-parentheses)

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
HOOK(int, remove, "remove", (Path path),
     return is_spared(path) ? 0 : note_number(Access::write, AT_FDCWD, path, real(path)))
HOOK(int, unlink, "unlink", (Path path),
     return is_spared(path) ? 0 : note_number(Access::write, AT_FDCWD, path, real(path)))
PATH_HOOK(unlinkat, Access::write, at, (int at, Path path, int flags), (at, path, flags))
PATH_HOOK(rename, Access::write, AT_FDCWD, (Path from, Path path), (from, path))
PATH_HOOK(renameat, Access::write, at, (int from_at, Path from, int at, Path path),
          (from_at, from, at, path))
PATH_HOOK(renameat2, Access::write, at, (int from_at, Path from, int at, Path path, unsigned flags),
          (from_at, from, at, path, flags))
PATH_HOOK(link, Access::write, AT_FDCWD, (Path from, Path path), (from, path))
PATH_HOOK(symlink, Access::write, AT_FDCWD, (Path from, Path path), (from, path))

HOOK(int, chdir, "chdir", (Path path), note_change_of_folder(); return real(path))
HOOK(int, fchdir, "fchdir", (int folder), note_change_of_folder(); return real(folder))
HOOK(void*, fdopendir, "fdopendir", (int folder), note(Access::listing, folder, ".", false);
     return real(folder))

}  // namespace gcache
