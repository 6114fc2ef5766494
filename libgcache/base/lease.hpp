#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "base/file.hpp"

namespace gcache {

// "I am working on this", said to every process that shares a lock file.
//
// A lease is a lock on a byte range of that one empty file, so it leaves nothing behind, works over
// NFS, and ends the moment its holder dies. A holder that is stopped rather than dead keeps its
// locks, so a running holder lengthens its range as a heartbeat, and nobody waits for a still one.
class Lease {
 public:
  // Tries once, without waiting. Only the low 40 bits of `topic` count.
  Lease(const std::string& lock_file, std::uint64_t topic);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Neither is true where the file system has no locks.
  [[nodiscard]] bool held() const { return held_; }
  [[nodiscard]] bool busy() const { return busy_; }

  // Returns when the holder has finished, died or stalled. Does not take the lease.
  void wait() const;

 private:
  [[nodiscard]] bool lock(std::int64_t length) const;
  void beat();

  File file_;
  std::int64_t start_;
  bool held_ = false;
  bool busy_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool ending_ = false;
  std::thread heartbeat_;
};

// Locks all of `file` until it is closed. For sections of microseconds: gives up, with false, on a
// holder that has stalled.
bool lock_briefly(const File& file);

}  // namespace gcache
