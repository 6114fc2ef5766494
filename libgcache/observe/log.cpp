#include "observe/log.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

namespace gcache {
namespace {

std::atomic<int> log_descriptor = -1;
// In memory, as a process in a tree may close a descriptor, or use its number for an output.
std::atomic<TreeLogHead*> tree_log = nullptr;
std::atomic<bool> skip_marks = false;
std::atomic<bool> complete = true;
std::atomic<bool> may_have_moved = false;

AccessRecord record_of(Access access, int error, std::size_t name_size, const Stamp& stamp) {
  return {access, error, name_size, now_nanoseconds(CLOCK_REALTIME_COARSE), stamp, getpid()};
}

// Returns the place of the name. Null if the log is full, which its reader sees too.
char* reserve(TreeLogHead& log, const AccessRecord& record) {
  const std::uint64_t size = sizeof record + record.name_size;
  const std::uint64_t start = log.size.fetch_add(size);
  if (start + size > tree_log_bytes - sizeof log) return nullptr;
  char* place = reinterpret_cast<char*>(&log + 1) + start;
  std::memcpy(place, &record, sizeof record);
  return place + sizeof record;
}

void append(const AccessRecord& record, const char* name) {
  if (TreeLogHead* log = tree_log) {
    if (char* place = reserve(*log, record)) std::memcpy(place, name, record.name_size);
    return;
  }
  const std::array<iovec, 2> parts{{{const_cast<AccessRecord*>(&record), sizeof record},
                                    {const_cast<char*>(name), record.name_size}}};
  const auto size = static_cast<ssize_t>(sizeof record + record.name_size);
  if (writev(log_descriptor, parts.data(), parts.size()) != size) complete = false;
}

bool is_in_another_folder() {
  return may_have_moved && !quiet_stamp_of(".").same_file(tree_log.load()->working_folder);
}

}  // namespace

bool is_logging() { return log_descriptor >= 0 || is_logging_tree(); }
bool is_logging_tree() { return tree_log != nullptr; }
bool skips_byte_order_marks() { return skip_marks; }

bool begin_logging_tree(const char* path) {
  const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC));
  if (file < 0) return false;
  // A daemon can outlive its compile, and the path then name another process's file.
  struct stat status = {};
  const bool is_log = fstat(file, &status) == 0 && status.st_nlink == 0 &&
                      static_cast<std::uint64_t>(status.st_size) == tree_log_bytes;
  void* memory = is_log ? mmap(nullptr, tree_log_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                        : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) return false;
  tree_log = static_cast<TreeLogHead*>(memory);
  may_have_moved = true;
  may_have_moved = is_in_another_folder();
  return true;
}

void stop_logging() {
  log_descriptor = -1;
  tree_log = nullptr;
  skip_marks = false;
}

void note_change_of_folder() {
  if (is_logging_tree()) {
    may_have_moved = true;
  } else {
    note(Access::escape, AT_FDCWD, "chdir", false);
  }
}

void note(Access access, int folder, const char* name, bool failed, const Stamp& stamp) {
  if (!is_logging() || name == nullptr || *name == '\0') return;
  const int error = errno;
  const bool is_relative = *name != '/' && access != Access::variable && access != Access::escape;
  std::array<char, 2 * std::size_t{PATH_MAX}> whole;  // NOLINT(*-member-init): seldom needed
  if (is_relative && (folder != AT_FDCWD || is_in_another_folder())) {
    std::array<char, 32> link{"/proc/self/cwd"};
    if (folder != AT_FDCWD) snprintf(link.data(), link.size(), "/proc/self/fd/%d", folder);
    const long size = syscall(SYS_readlinkat, AT_FDCWD, link.data(), whole.data(), PATH_MAX);
    if (size > 0) snprintf(whole.data() + size, PATH_MAX, "/%s", name);
    name = size > 0 ? whole.data() : "a function on a folder without a name";
    if (size <= 0) access = Access::escape;
  }
  append(record_of(access, failed ? error : 0, std::strlen(name), stamp), name);
  errno = error;
}

char* note_text(Access access, std::size_t size) {
  TreeLogHead* log = tree_log;
  return log != nullptr ? reserve(*log, record_of(access, 0, size, {})) : nullptr;
}

Stamp quiet_stamp_of(const char* path) {
  const int error = errno;
  struct stat status = {};
  syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0);
  errno = error;
  return Stamp::of(status);
}

const char* quiet_getenv(const char* name) {
  const std::size_t size = std::strlen(name);
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (std::strncmp(*variable, name, size) == 0 && (*variable)[size] == '=') {
      return *variable + size + 1;
    }
  }
  return nullptr;
}

}  // namespace gcache

void gcache_observe_begin(int log, bool skip_byte_order_marks) {
  gcache::complete = true;
  gcache::skip_marks = skip_byte_order_marks;
  gcache::log_descriptor = log;
}

bool gcache_observe_end() {
  gcache::stop_logging();
  return gcache::complete;
}
