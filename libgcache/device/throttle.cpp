#include "device/throttle.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>

#include "device/nvml.hpp"
#include "gcache/error.hpp"

namespace gcache {
namespace {

// These are the bits of nvmlClocksEventReasons that come and go under load. A hardware slowdown
// sets 0x8 as well as the bit of its cause, so 0x8 is tested last.
constexpr std::array<std::pair<unsigned long long, const char*>, 4> reasons{
    {{0x20 | 0x40, "heat"}, {0x80, "power brake"}, {0x4, "power cap"}, {0x8, "hardware slowdown"}}};

}  // namespace

ThrottleSensor::ThrottleSensor(const Gpu& gpu)
    : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL)) {
  if (library_ == nullptr) throw Error("libnvidia-ml.so.1 is not installed");
  call_nvml(library_, "nvmlInit_v2");
  // NVML numbers the GPUs in its own way, and does not heed CUDA_VISIBLE_DEVICES.
  call_nvml(library_, "nvmlDeviceGetHandleByPciBusId_v2", gpu.pci_address().c_str(), &device_);
  static_cast<void>(reason());
}

std::string ThrottleSensor::reason() const {
  unsigned long long bits = 0;
  // The first name came with the driver of CUDA 12.2, and the second has been deprecated since.
  constexpr const char* name_now = "nvmlDeviceGetCurrentClocksEventReasons";
  call_nvml(
      library_,
      dlsym(library_, name_now) != nullptr ? name_now : "nvmlDeviceGetCurrentClocksThrottleReasons",
      device_, &bits);
  for (const auto& [mask, name] : reasons) {
    if ((bits & mask) != 0) return name;
  }
  return {};
}

}  // namespace gcache
