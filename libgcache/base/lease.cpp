#include "base/lease.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/errors.hpp"
#include "base/shared_permissions.hpp"
#include "base/signals.hpp"

namespace gcache {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int beat_bits = 22;
constexpr std::uint64_t topic_mask = (std::uint64_t{1} << 40) - 1;
constexpr auto beat_interval = 250ms;
constexpr auto stall_time = 5s;
constexpr std::size_t heartbeat_stack_bytes = 512 << 10;

struct flock range(std::int64_t start, std::int64_t length) {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = start;
  lock.l_len = length;
  return lock;
}

bool try_lock(const File& file, struct flock lock) {
  return fcntl(file.descriptor(), F_OFD_SETLK, &lock) == 0;
}

// Closing the file is not enough, because a child that was forked without running the
// pthread_atfork handlers may still have it open.
void unlock(const File& file) {
  struct flock all = range(0, 0);
  all.l_type = F_UNLCK;
  try_lock(file, all);
}

bool means_busy(int code) { return code == EAGAIN || code == EACCES; }

}  // namespace

Lease::Lease(const std::string& lock_file, std::uint64_t topic)
    : file_(open_shared(lock_file, O_RDWR)),
      start_(static_cast<std::int64_t>((topic & topic_mask) << beat_bits)),
      held_(lock(1)),
      busy_(!held_ && means_busy(errno)) {
  if (!held_) return;
  // The heartbeat thread must not receive signals that are meant for the program's own threads.
  const SignalBlocker held;
  // A std::thread would take 72 MB of the program's address space for its stack and heap.
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, heartbeat_stack_bytes);
  const auto run = [](void* self) -> void* { return static_cast<Lease*>(self)->beat(), nullptr; };
  // If the thread cannot start, other processes merely stop waiting early and compile for
  // themselves.
  if (pthread_t thread{}; pthread_create(&thread, &small, run, this) == 0) heartbeat_ = thread;
  pthread_attr_destroy(&small);
}

Lease::~Lease() {
  if (!held_) return;
  {
    const std::lock_guard guard(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  if (heartbeat_) pthread_join(*heartbeat_, nullptr);
  unlock(file_);
}

bool Lease::lock(std::int64_t length) const { return try_lock(file_, range(start_, length)); }

void Lease::beat() {
  std::unique_lock guard(mutex_);
  for (std::int64_t length = 2; length < (1 << beat_bits); ++length) {
    if (wake_.wait_for(guard, beat_interval, [&] { return ending_; }) || !lock(length)) return;
  }
}

bool Lease::wait() const {
  std::int64_t beats = 0;
  auto last_beat = Clock::now();
  for (auto pause = 1ms; Clock::now() - last_beat < stall_time; pause = std::min(pause * 2, 16ms)) {
    struct flock holder = range(start_, 1);
    if (fcntl(file_.descriptor(), F_OFD_GETLK, &holder) != 0 || holder.l_type == F_UNLCK)
      return true;
    if (holder.l_len != beats) last_beat = Clock::now();
    beats = holder.l_len;
    std::this_thread::sleep_for(pause);
  }
  return false;
}

// The first process that times out writes the locked file's modification time to a ".stalled" file.
// Later processes see that and fail at once, until the holder resumes and modifies the locked file.
FileLock::FileLock(const File& file) : file_(file) {
  const auto deadline = Clock::now() + stall_time;
  for (auto pause = 50us; !try_lock(file, range(0, 0)) && means_busy(errno);
       pause = std::min(pause * 2, 5000us)) {
    const std::string note = file.name() + ".stalled";
    const std::string date = std::to_string(file.stamp().modified);
    const File earlier = File::try_open(note, O_RDONLY | O_NONBLOCK);
    const bool is_known = earlier && earlier.contents() == date;
    if (!is_known && Clock::now() < deadline) {
      std::this_thread::sleep_for(pause);
      continue;
    }
    if (!is_known) {
      open_shared(note, O_WRONLY | O_TRUNC).write(date);
    }
    throw Error("a stopped process holds the lock on " + file.name());
  }
}

FileLock::~FileLock() { unlock(file_); }

}  // namespace gcache
