#include "preload/guest.hpp"

#include <exception>

#include "base/child.hpp"
#include "preload/session.hpp"
#include "preload/watchers.hpp"

gcache::Word gcache_guest_call(const gcache::HookedCall* call) noexcept {
  using namespace gcache;
  // What this library looks up in the host's libraries is hooked too.
  thread_local bool is_inside = false;
  if (is_inside) return call->forward();
  is_inside = true;
  hide_children();
  Word result = 0;
  try {
    result = call->family == Family::nvrtc    ? watch_nvrtc(*call)
             : call->family == Family::driver ? watch_driver(*call)
                                              : watch_jit(*call);
  } catch (const std::exception& error) {
    // What is left is a lack of memory.
    warn_program(error.what());
    result = failure_of(call->family);
  }
  is_inside = false;
  return result;
}
