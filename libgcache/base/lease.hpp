// Advisory locks between processes, which do not hang when their holder is stopped.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// Tells every process that shares a lock file that this one is working on a topic, such as
// compiling one key. The destructor releases the lease.
//
// A lease is a lock on a byte range of that one empty file, so it leaves nothing behind, works over
// NFS, and ends as soon as its holder dies. A process that is stopped rather than dead keeps its
// locks. So a thread of the holder keeps lengthening the range as a heartbeat, and others stop
// waiting when the range has not grown for five seconds.
//
// Leases also exclude each other within a process. Each thread should make its own.
class Lease : NonCopyable {
 public:
  // Tries once to take the lease, without waiting. Only the low 40 bits of `topic` count. Creates
  // `lock_file` if it is missing, and throws Error if it cannot be opened.
  Lease(const std::string& lock_file, std::uint64_t topic);
  ~Lease();

  // held() is true if this object got the lease, and busy() if another holder had it. Both are
  // false on a file system without locks.
  [[nodiscard]] bool held() const { return held_; }
  [[nodiscard]] bool busy() const { return busy_; }

  // Blocks until the holder has finished, died or stalled. Does not take the lease.
  // Returns false if the holder has stalled.
  bool wait() const;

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
  std::optional<pthread_t> heartbeat_;
};

// Holds an exclusive lock on a whole file, for a section of microseconds in which the holder writes
// to that file. On a file system without locks, the section runs unguarded.
class FileLock : NonCopyable {
 public:
  // Waits for the lock, and throws Error if its holder has stalled. `file` must be open for
  // writing, and must outlive this object.
  explicit FileLock(const File& file);
  ~FileLock();

 private:
  const File& file_;
};

}  // namespace gcache
