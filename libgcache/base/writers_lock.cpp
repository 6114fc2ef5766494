#include "base/writers_lock.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>
#include <tuple>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

using namespace std::chrono_literals;

constexpr auto time_until_taken_for_dead = 10s;

std::string lock_name_for(const std::string& target) {
  return std::string(directory_of(target)) + "." + std::string(base_name(target).substr(0, 200)) +
         ".gcache-draft";
}

// Opening a file makes NFS ask its server, which `stat` does not.
Stamp fresh_stamp_of(const std::string& path) {
  const File file = File::try_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return file ? file.stamp() : stamp_of(path).value_or(Stamp());
}

}  // namespace

std::string temp_path_for(const std::string& target) {
  return lock_name_for(target) + "-" + random_name();
}

WritersLock::WritersLock(const std::string& target, const std::string& shown, Timeout timeout)
    : path_(lock_name_for(target)), temp_path_(temp_path_for(target)) {
  std::array<Stamp, 2> seen;
  auto last_progress = std::chrono::steady_clock::now();
  for (auto pause = 1ms;; pause = std::min(pause * 2, 32ms)) {
    File lock = File::try_open(path_, O_RDWR | O_CREAT | O_EXCL);
    const bool is_new = static_cast<bool>(lock);
    if (is_new) {
      // On NFS, only those who may write to a file can lock it.
      fchmod(lock.descriptor(), 0666);
    } else {
      if (errno != EEXIST) throw_errno("write", shown);
      lock = File::try_open(path_, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
      if (!lock && errno == EACCES) lock = File::try_open(path_, O_RDONLY | O_NOFOLLOW);
      if (!lock && errno == ENOENT) continue;
      if (!lock) throw_errno("write", path_);
    }
    const bool is_locked = flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0;
    const bool lacks_locks = !is_locked && errno != EWOULDBLOCK && errno != EINTR;
    if (!is_current(lock)) continue;  // its holder has finished
    if (is_new && (is_locked || lacks_locks)) {
      file_ = std::move(lock);
      // If the disk is full, writing the temporary file will fail too, with a better message.
      std::ignore =
          write(file_.descriptor(), &temp_path_[path_.size()], temp_path_.size() - path_.size());
      return;
    }
    const std::string other_temp_path = temp_path_of(lock);
    const auto now = std::chrono::steady_clock::now();
    if (const std::array state{lock.stamp(), fresh_stamp_of(other_temp_path)}; state != seen) {
      seen = state;
      last_progress = now;
    }
    if (is_locked || (lacks_locks && now - last_progress > time_until_taken_for_dead)) {
      remove_file(other_temp_path);
      remove_file(path_);
    } else if (timeout && now - last_progress > *timeout) {
      throw Error("cannot write " + shown +
                  ": another writer has it and has made no progress for " +
                  format_seconds(std::chrono::duration<double>(*timeout).count()));
    } else {
      std::this_thread::sleep_for(pause);
    }
  }
}

WritersLock::~WritersLock() {
  if (is_current(file_)) unlink(path_.c_str());
  flock(file_.descriptor(), LOCK_UN);
}

void WritersLock::show_progress() const { futimens(file_.descriptor(), nullptr); }

// Returns the temporary file that another writer's lock file names, or an empty string if it names
// none. The name is validated because anybody may have written to the lock file.
std::string WritersLock::temp_path_of(const File& other) const {
  const std::string ending = other.read_at(0, temp_path_.size() - path_.size());
  return ending.starts_with('-') && from_hex(ending.substr(1)) ? path_ + ending : "";
}

// Returns whether `lock` is still the file at the lock's path, which each holder unlinks when it is
// done.
bool WritersLock::is_current(const File& lock) const {
  struct stat own = {};
  const auto present = stamp_of(path_);
  return present && fstat(lock.descriptor(), &own) == 0 && present->same_file(Stamp::of(own));
}

}  // namespace gcache
