#pragma once

#include <optional>
#include <vector>

#include "device/gpu.hpp"
#include "device/launch.hpp"

namespace gcache {

// The start of the message for addresses that this process already uses. Another process has
// another random layout, in which they are probably free.
constexpr const char* addresses_are_taken = "the capture's addresses are taken in this process";

// Owns device memory at addresses of the caller's choice, so that the pointers in a copy of another
// process's memory stay valid. Create it before anything else on the GPU takes addresses.
//
// Some kernels read a little outside their buffers, and get away with it because other memory lies
// there. So a page on each side of a range is mapped too, where its address is free.
class FixedMemory : NonCopyable {
 public:
  // The ranges may share pages. Throws Error.
  FixedMemory(const Gpu& gpu, const std::vector<DeviceRange>& ranges);
  ~FixedMemory() { release(); }

 private:
  bool reserve(const DeviceRange& range);
  void map(const Gpu& gpu, const DeviceRange& range);
  void release();

  std::optional<Context> context_;
  std::vector<DeviceRange> reserved_;
  std::vector<DeviceRange> mapped_;
};

}  // namespace gcache
