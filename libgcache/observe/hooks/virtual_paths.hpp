// Translates between the virtual paths that the programs of a portable compile see and the real
// ones that the kernel gets. Without TreeSettings::mappings, every path stays as it is.
#pragma once

#include <array>
#include <climits>
#include <cstddef>

#include "observe/hooks.hpp"

namespace gcache {

// Switches the translation on, or off for null. `settings` must stay valid until then.
void use_mappings_of(const TreeSettings* settings);

// Holds the real form of a path for the length of one call. A path that is null or not virtual is
// passed on as it is.
class RealPath {
 public:
  explicit RealPath(const char* path);
  RealPath(const RealPath&) = delete;
  RealPath& operator=(const RealPath&) = delete;
  operator const char*() const { return path_; }

 private:
  const char* path_;
  std::array<char, PATH_MAX> buffer_;
};

// Converts one argument of a libc call.
inline RealPath for_kernel(const char* path) { return RealPath(path); }
template <class Other>
Other for_kernel(Other other) {
  return other;
}

// Replaces a real path, which has `size` bytes and needs no terminator, with its virtual form, and
// returns the new size. The path stays real if the virtual one is longer than `room`.
std::size_t make_virtual(char* path, std::size_t size, std::size_t room);

// Does the same for a string that a libc call has returned, which may be null. If the call took
// the memory from malloc, the string may move, and `room` is ignored.
char* virtual_result(char* path, std::size_t room, bool is_allocated);

}  // namespace gcache
