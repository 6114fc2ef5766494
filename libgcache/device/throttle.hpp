#pragma once

#include <string>

#include "device/gpu.hpp"

namespace gcache {

// Asks the driver's management library, NVML, why a GPU's clocks are held down.
class ThrottleSensor {
 public:
  // Throws if NVML cannot tell for this GPU.
  explicit ThrottleSensor(const Gpu& gpu);

  // Such as "power cap"; empty if nothing holds them down now.
  [[nodiscard]] std::string reason() const;

 private:
  void* library_;
  void* device_ = nullptr;
};

}  // namespace gcache
