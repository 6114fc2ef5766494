#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>

namespace gcache {

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

inline std::int64_t to_nanoseconds(const timespec& time) {
  // Unsigned, so that a file dated past the year 2262 wraps without undefined behaviour.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) *
                                       std::uint64_t{nanoseconds_per_second} +
                                   static_cast<std::uint64_t>(time.tv_nsec));
}

inline std::int64_t now_nanoseconds(clockid_t clock = CLOCK_REALTIME) {
  timespec time{};
  clock_gettime(clock, &time);
  return to_nanoseconds(time);
}

// Returns once the coarse clock, which file timestamps come from, has passed `time`. Since
// Linux 6.13 a timestamp can also come from the fine clock, which is up to two ticks ahead.
inline void wait_for_coarse_clock(std::int64_t time) {
  constexpr timespec pause{0, 250'000};
  constexpr int max_pauses = 200;  // in case the clock has been set back
  for (int i = 0; i < max_pauses && now_nanoseconds(CLOCK_REALTIME_COARSE) <= time; ++i)
    nanosleep(&pause, nullptr);
}

// What `stat` says about a file. Changing the file's bytes changes its stamp, unless that happens
// within the same tick of the file system's clock as the previous change. cache/stamp_trust.hpp
// describes further exceptions. The struct must have no padding, because its bytes are hashed.
struct Stamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t mode = 0;
  std::uint64_t size = 0;
  std::int64_t modified = 0;  // mtime, in nanoseconds
  std::int64_t changed = 0;   // ctime, in nanoseconds

  template <class Stat>
  static Stamp of(const Stat& status) {
    return {status.st_dev,
            status.st_ino,
            status.st_mode,
            static_cast<std::uint64_t>(status.st_size),
            to_nanoseconds(status.st_mtim),
            to_nanoseconds(status.st_ctim)};
  }

  [[nodiscard]] bool is_file() const { return S_ISREG(mode); }
  [[nodiscard]] bool is_directory() const { return S_ISDIR(mode); }
  [[nodiscard]] bool same_file(const Stamp& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const Stamp&) const = default;
};

}  // namespace gcache
