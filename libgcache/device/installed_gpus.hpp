// What is known about this machine's GPUs without starting CUDA, which takes much longer.
#pragma once

#include <set>
#include <string>

namespace gcache {

struct InstalledGpus {
  // Such as "NVIDIA H100 80GB HBM3" and "sm_90". All are empty if there is no driver.
  std::set<std::string> models;
  std::set<std::string> archs;
  std::string driver_version;
};

// Asks NVML, which ignores CUDA_VISIBLE_DEVICES. Throws Error if the machine has NVIDIA's driver
// but NVML is missing or fails.
InstalledGpus installed_gpus();

}  // namespace gcache
