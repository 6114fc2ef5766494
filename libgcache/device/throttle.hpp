#pragma once

#include <string>

#include "device/gpu.hpp"

namespace gcache {

// Asks NVML, the driver's management library, whether a GPU's clocks are being throttled. NVML is
// loaded at run time, and stays loaded.
class ThrottleSensor {
 public:
  // Throws an Error if NVML is not installed, or cannot report on this GPU.
  explicit ThrottleSensor(const Gpu& gpu);

  // Returns why the GPU is throttled at this moment, such as "power cap", or an empty string if it
  // is not. Throws an Error if NVML fails.
  [[nodiscard]] std::string reason() const;

 private:
  void* library_;
  void* device_ = nullptr;
};

}  // namespace gcache
