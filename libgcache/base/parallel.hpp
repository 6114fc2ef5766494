#pragma once

#include <cstddef>
#include <functional>

namespace gcache {

// The cores that this process may run on.
unsigned core_count();

// Calls `work(0)` to `work(count - 1)` on up to `threads` threads, the caller's among them. After
// an exception no further call starts, and the first one is thrown here.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& work);

}  // namespace gcache
