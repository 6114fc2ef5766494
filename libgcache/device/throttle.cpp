// NVML comes with the driver and its header with only some toolkits, so the little that is needed
// of it is declared here. Its functions return 0 for success.
#include "device/throttle.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>

#include "gcache/error.hpp"

namespace gcache {
namespace {

// Of nvmlClocksEventReasons, those that come and go under load. A slowdown by the hardware sets 0x8
// beside its cause.
constexpr std::array<std::pair<unsigned long long, const char*>, 4> reasons{
    {{0x20 | 0x40, "heat"}, {0x80, "power brake"}, {0x4, "power cap"}, {0x8, "hardware slowdown"}}};

template <class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  if (function == nullptr) throw Error(std::string("NVML lacks ") + name);
  if (const int result = function(arguments...)) {
    throw Error(std::string(name) + " gave NVML error " + std::to_string(result));
  }
}

}  // namespace

ThrottleSensor::ThrottleSensor(const Gpu& gpu)
    : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL)) {
  if (library_ == nullptr) throw Error("libnvidia-ml.so.1 is not installed");
  call(library_, "nvmlInit_v2");
  // NVML numbers the GPUs in its own way, and does not heed CUDA_VISIBLE_DEVICES.
  call(library_, "nvmlDeviceGetHandleByPciBusId_v2", gpu.pci_address().c_str(), &device_);
  static_cast<void>(reason());
}

std::string ThrottleSensor::reason() const {
  unsigned long long bits = 0;
  call(library_, "nvmlDeviceGetCurrentClocksEventReasons", device_, &bits);
  for (const auto& [mask, name] : reasons) {
    if ((bits & mask) != 0) return name;
  }
  return {};
}

}  // namespace gcache
