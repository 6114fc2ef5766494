// The layout of the access log, through which the hooks in a program's processes tell `gcache run`
// which files of the frameworks' caches they use. This header depends on no library, so that the
// preloaded library can include it.
//
// The log is a file in memory. Every process maps its AccessHead, and appends records after that.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <string_view>

#include "base/stamp.hpp"

namespace gcache::frameworks {

// This holds the path of the log, which is /proc/PID/fd/N for the gcache that owns it.
constexpr const char* access_log_variable = "GCACHE_ACCESS_LOG";

// The name of the directory that holds those which gcache picks starts with this.
constexpr const char* scratch_prefix = "gcache-run-";

enum class FileAccess : std::uint32_t {
  read,         // opened for reading, or loaded as a library
  probe,        // found by stat or access
  listing,      // a directory was opened
  overwrite,    // opened for writing, and empty
  write,        // opened for writing with contents, or inherited in that state
  moved_in,     // a file or a directory got this name by rename or link
  closed,       // the process no longer has the file open for writing; there is no text
  ended,        // the process exits with 0, or starts another program; there is no text
  environment,  // the text is one variable of the process, as NAME=VALUE
  arguments,    // the text is the process's command line, with NUL bytes in between
  carrier,      // the process is a gcache that restores items, which is no use of them
};

// It is followed by `size` bytes of text, which is an absolute path unless the access says
// otherwise. The stamp is that of a file that is written or closed.
struct FileRecord {
  FileAccess access = FileAccess::read;
  std::uint32_t size = 0;
  std::int32_t process = 0;
  // Whether the process is gcache, which writes the outputs of a compile that it counts itself.
  bool is_launcher = false;
  Stamp stamp = {};
};

// A directory under which accesses are logged.
struct WatchedDirectory {
  enum State : std::uint32_t {
    unused,
    // Each directory in it is a cache of its own.
    parent,
    // The first process that comes near it changes this to `asked`, and waits until gcache has
    // restored the items there and made it `ready`.
    unrestored,
    asked,
    ready,
  };
  std::atomic<std::uint32_t> state;
  std::atomic<std::int32_t> asker;
  // An index into all_frameworks().
  std::uint32_t framework;
  std::uint32_t size;
  std::array<char, 1008> bytes;

  [[nodiscard]] std::string_view path() const {
    return {bytes.data(), std::min<std::size_t>(size, bytes.size())};
  }
};

// A variable by which a process can choose another directory for a framework. Both texts end in a
// NUL byte.
struct DirectoryVariable {
  std::array<char, 32> name;
  // What the framework appends to the value.
  std::array<char, 92> suffix;
  std::uint32_t framework;
};

struct AccessHead {
  // It changes with the layout.
  static constexpr std::uint64_t expected_magic = 0x3173736563636167;
  static constexpr std::uint32_t max_directories = 512;
  static constexpr std::uint32_t no_framework = UINT32_MAX;

  std::uint64_t magic;
  // The framework to which an unknown directory with an entry of JAX's belongs.
  std::uint32_t jax;
  std::array<DirectoryVariable, 64> variables;
  // Whether gcache answers a process that has asked for a directory.
  std::atomic<bool> is_answering;
  // Whether a process has given up on its answer. No other waits after that.
  std::atomic<bool> has_kept_waiting;
  std::atomic<bool> has_forked_writers;
  std::atomic<bool> has_lost_a_record;
  std::atomic<bool> has_lost_a_directory;
  // Whoever asks adds one, and wakes gcache.
  std::atomic<std::uint32_t> questions;
  std::atomic<std::uint32_t> directory_count;
  std::array<WatchedDirectory, max_directories> directories;

  [[nodiscard]] std::uint32_t used_directories() const {
    return std::min(directory_count.load(), max_directories);
  }

  // Adds a directory unless it is there. Two processes may both add one, which does no harm.
  // `path` is absolute and normal. Returns null if there is no room.
  WatchedDirectory* watch(std::string_view path, std::uint32_t framework,
                          WatchedDirectory::State state) {
    for (std::uint32_t i = 0; i < used_directories(); ++i) {
      if (directories[i].state != WatchedDirectory::unused && directories[i].path() == path &&
          directories[i].framework == framework)
        return &directories[i];
    }
    const bool fits = path.size() <= sizeof(WatchedDirectory::bytes);
    const std::uint32_t index = fits ? directory_count++ : UINT32_MAX;
    if (index >= directories.size()) {
      has_lost_a_directory = true;
      return nullptr;
    }
    WatchedDirectory& directory = directories[index];
    std::copy(path.begin(), path.end(), directory.bytes.begin());
    directory.size = static_cast<std::uint32_t>(path.size());
    directory.framework = framework;
    directory.state = state;
    return &directory;
  }
};

// Sleeps until `word` is woken, for a second at most, unless it no longer has `value`.
inline void wait_while(const std::atomic<std::uint32_t>& word, std::uint32_t value) {
  const timespec second{1, 0};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &second);
}

inline void wake_all(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

// Returns whether `path` is `directory` or lies in it.
inline bool lies_in(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

// Returns whether `path` ends like an entry of JAX's cache: in a SHA-256 digest and "-cache".
inline bool is_jax_entry(std::string_view path) {
  constexpr std::string_view ending = "-cache";
  constexpr std::size_t digits = 64;
  if (!path.ends_with(ending) || path.size() <= digits + ending.size()) return false;
  path.remove_suffix(ending.size());
  const std::size_t dash = path.size() - digits - 1;
  return path.find_last_not_of("0123456789abcdef") == dash && path[dash] == '-';
}

}  // namespace gcache::frameworks
