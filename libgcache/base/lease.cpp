#include "base/lease.hpp"

#include <algorithm>
#include <chrono>

#include "base/signals.hpp"

namespace gcache {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int beat_bits = 22;
constexpr std::uint64_t topic_mask = (std::uint64_t{1} << 40) - 1;
constexpr auto beat_interval = 250ms;
constexpr auto stall_time = 5s;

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

bool means_busy(int code) { return code == EAGAIN || code == EACCES; }

}  // namespace

Lease::Lease(const std::string& lock_file, std::uint64_t topic)
    : file_(File::open(lock_file, O_RDWR | O_CREAT | O_NONBLOCK)),
      start_(static_cast<std::int64_t>((topic & topic_mask) << beat_bits)),
      held_(lock(1)),
      busy_(!held_ && means_busy(errno)) {
  if (!held_) return;
  // Signals are the business of the program's own threads.
  const SignalsHeld held;
  heartbeat_ = std::thread([this] { beat(); });
}

Lease::~Lease() {
  if (!held_) return;
  {
    const std::lock_guard guard(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  heartbeat_.join();
}

bool Lease::lock(std::int64_t length) const { return try_lock(file_, range(start_, length)); }

void Lease::beat() {
  std::unique_lock guard(mutex_);
  for (std::int64_t length = 2; length < (1 << beat_bits); ++length) {
    if (wake_.wait_for(guard, beat_interval, [&] { return ending_; }) || !lock(length)) return;
  }
}

void Lease::wait() const {
  std::int64_t beats = 0;
  auto last_beat = Clock::now();
  for (auto pause = 1ms; Clock::now() - last_beat < stall_time; pause = std::min(pause * 2, 16ms)) {
    struct flock holder = range(start_, 1);
    if (fcntl(file_.descriptor(), F_OFD_GETLK, &holder) != 0 || holder.l_type == F_UNLCK) return;
    if (holder.l_len != beats) last_beat = Clock::now();
    beats = holder.l_len;
    std::this_thread::sleep_for(pause);
  }
}

bool lock_briefly(const File& file) {
  const auto deadline = Clock::now() + stall_time;
  for (auto pause = 50us; !try_lock(file, range(0, 0)); pause = std::min(pause * 2, 5000us)) {
    if (!means_busy(errno)) return true;  // no locks here: go on unguarded
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace gcache
