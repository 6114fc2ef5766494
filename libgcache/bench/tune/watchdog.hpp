#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gcache::bench {

// Calls `on_time_out` on a thread of its own, unless the Watchdog is destroyed within `seconds`.
// The destructor waits for a call that has begun.
//
// To deal with a hung kernel, the callback has to end the process. No driver call can stop a
// kernel, and nearly all of them wait for it.
class Watchdog {
 public:
  Watchdog(double seconds, std::function<void()> on_time_out)
      : thread_([seconds, act = std::move(on_time_out)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock guard(mutex);
          std::condition_variable_any().wait_for(
              guard, stop, std::chrono::duration<double>(seconds), [] { return false; });
          if (!stop.stop_requested()) act();
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace gcache::bench
