// Makes gcache safe inside a program that may fork at any moment, from any thread.
//
// A child inherits every descriptor, and with it every file lock. A child that does not exec would
// hold those locks for as long as it lives. So the descriptor of each File is registered here, and
// is closed in the child.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "base/fork_gate.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// Whether a forked child goes on using the gcache objects of its parent, or makes its own.
enum class InChild { objects_are_kept, objects_are_remade };

// Installs the fork handlers. Call it once, while the library is being loaded. Until then,
// ForkGuard and the note_ functions do nothing. They are all thread-safe.
void guard_against_forks(InChild in_child);
// The body of those handlers. A second call for the same moment of a fork does nothing.
void handle_fork(ForkMoment moment);

// Delays a fork by another thread for as long as the object lives. Use it only for sections that
// take microseconds, and do not nest them.
class ForkGuard : NonCopyable {
 public:
  ForkGuard();
  ~ForkGuard();
};

// These two add a descriptor to those that are closed in a child, and remove it again. One
// ForkGuard must cover both this call and the opening or closing of the descriptor.
void note_opened(int descriptor);
void note_closed(int descriptor);
// Declares that a descriptor belongs to a long-lived object, and not to a call in progress. With
// InChild::objects_are_kept, it then stays open in a child.
void note_kept_in_child(int descriptor);

// A mutex that counts as unlocked in a forked child, where the thread that held it does not exist.
// It is not recursive, and it waits by polling.
class ProcessMutex {
 public:
  void lock();
  void unlock() { holder_ = 0; }

 private:
  std::atomic<pid_t> holder_ = 0;
};

}  // namespace gcache
