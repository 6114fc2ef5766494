// Writes a launch that is about to happen, and the device memory that it can reach, to a capture.
#pragma once

#include <set>

#include "capture/capture_file.hpp"
#include "device/driver.hpp"

namespace gcache::capture {

// The arguments of a call that launches a kernel.
struct LaunchCall {
  // This may also be a CUkernel.
  CUfunction function = nullptr;
  Dimensions dimensions{};
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;
  // Whether its blocks work together, in a cooperative launch or in clusters.
  bool has_linked_blocks = false;
};

// What the recorder has seen of the process so far.
struct ProcessState {
  // The start of every allocation and mapping, including those that have been freed.
  std::set<CUdeviceptr> allocations;
  // The cubin_id() of each module that was loaded from a cubin.
  std::map<CUmodule, std::string> cubins;
};

// Waits for the GPU, and writes the capture to `file`. The launch's context must be current. Throws
// an Error that says why the launch cannot be captured.
void write_snapshot(const File& file, const Wanted& wanted, const LaunchCall& call,
                    const ProcessState& process, std::uint64_t limit);

}  // namespace gcache::capture
