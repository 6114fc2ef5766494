// This file is only in the shared library, whose host may fork at any time. The gcache command
// controls for itself which descriptors its children inherit.
#include "base/forks.hpp"

namespace gcache {
namespace {

__attribute__((constructor)) void start_library() {
  guard_against_forks(InChild::objects_are_kept);
}

}  // namespace
}  // namespace gcache
