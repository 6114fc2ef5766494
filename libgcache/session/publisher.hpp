// Publishes the frameworks' items in the background while a program runs, because servers get
// killed.
#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "frameworks/carrier.hpp"

namespace gcache {

class Publisher {
 public:
  // Starts a thread that uses `carrier` until this object is destroyed. Some time after new items,
  // that thread calls `save`, which must not throw. If no thread can be started, nothing is
  // published until the caller does so.
  Publisher(frameworks::Carrier& carrier, std::function<void()> save);
  // Waits for the step that is in progress.
  ~Publisher();

 private:
  void run();

  frameworks::Carrier& carrier_;
  std::function<void()> save_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace gcache
