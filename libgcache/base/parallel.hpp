#pragma once

#include <cstddef>
#include <functional>

namespace gcache {

// Returns the number of cores that this process may run on.
unsigned core_count();

// Returns whether `ulimit -v` or `ulimit -d` is so low that gcache's own memory use matters.
bool is_short_of_memory();
// Returns how many threads gcache should use for its own work. Each takes 72 MB of address space,
// so under a low memory limit the answer is one.
inline unsigned usable_threads() { return is_short_of_memory() ? 1 : core_count(); }

// Calls `work(0)` to `work(count - 1)` on up to `threads` threads, including the caller's, and
// returns when all calls have finished. Uses fewer threads if no more can be started. Once a call
// has thrown, no further call starts, and the first exception is rethrown here.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& work);

}  // namespace gcache
