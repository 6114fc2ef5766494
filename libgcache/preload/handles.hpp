#pragma once

#include <pthread.h>

#include <map>
#include <memory>
#include <mutex>

#include "base/any_function.hpp"

namespace gcache {

// What the guest library knows of each handle of one kind. Never destroyed, as a thread may compile
// while another exits.
template <class Known>
class Handles {
 public:
  static Handles& all() {
    static Handles& handles = *new Handles;
    return handles;
  }

  void add(Word handle, std::shared_ptr<Known> known) {
    const std::lock_guard guard(mutex_);
    known_[handle] = std::move(known);
  }
  // These give null for a handle that was not added.
  std::shared_ptr<Known> find(Word handle) {
    const std::lock_guard guard(mutex_);
    const auto found = known_.find(handle);
    return found == known_.end() ? nullptr : found->second;
  }
  std::shared_ptr<Known> take(Word handle) {
    const std::lock_guard guard(mutex_);
    const auto node = known_.extract(handle);
    return node ? node.mapped() : nullptr;
  }

 private:
  Handles() {
    const auto unlock = [] { all().mutex_.unlock(); };
    pthread_atfork([] { all().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  std::map<Word, std::shared_ptr<Known>> known_;
};

}  // namespace gcache
