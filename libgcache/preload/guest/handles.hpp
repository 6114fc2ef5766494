#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/forks.hpp"
#include "compilers/functions.hpp"

namespace gcache {

// Maps the handles of one kind, such as NVRTC programs, to the guest library's state for each. The
// map is thread-safe and can be used after a fork, but it does not lock the values. Never destroy a
// map, because one thread may still be compiling while another calls exit.
template <class Known>
class Handles {
 public:
  void add(Handle handle, std::shared_ptr<Known> known) {
    const ForkGuard held;
    const std::lock_guard guard(mutex_);
    known_[handle].swap(known);
  }
  // find returns the state of a handle, and take also removes it from the map. Both return null for
  // an unknown handle.
  std::shared_ptr<Known> find(Handle handle) {
    const std::lock_guard guard(mutex_);
    const auto found = known_.find(handle);
    return found == known_.end() ? nullptr : found->second;
  }
  std::shared_ptr<Known> take(Handle handle) {
    const ForkGuard held;
    const std::lock_guard guard(mutex_);
    const auto node = known_.extract(handle);
    return node ? node.mapped() : nullptr;
  }

 private:
  ProcessMutex mutex_;
  std::map<Handle, std::shared_ptr<Known>> known_;
};

}  // namespace gcache
