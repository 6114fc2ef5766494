#include "device/installed_gpus.hpp"

#include <array>

#include "base/file.hpp"
#include "device/nvml.hpp"

namespace gcache {

InstalledGpus installed_gpus() {
  // The second device is that of WSL.
  if (!stamp_of("/dev/nvidiactl") && !stamp_of("/dev/dxg")) return {};
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (nvml == nullptr) throw Error("the GPU's model is unknown, as libnvidia-ml.so.1 is missing");
  call_nvml(nvml, "nvmlInit_v2");
  InstalledGpus gpus;
  std::array<char, 128> text{};
  call_nvml(nvml, "nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()});
  gpus.driver_version = text.data();
  unsigned count = 0;
  call_nvml(nvml, "nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    try {
      call_nvml(nvml, "nvmlDeviceGetHandleByIndex_v2", index, &device);
    } catch (const Error&) {
      continue;  // a scheduler has given this GPU to another job
    }
    call_nvml(nvml, "nvmlDeviceGetName", device, text.data(), unsigned{text.size()});
    gpus.models.emplace(text.data());
    int major = 0;
    int minor = 0;
    call_nvml(nvml, "nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
    gpus.archs.insert("sm_" + std::to_string(10 * major + minor));
  }
  call_nvml(nvml, "nvmlShutdown");
  return gpus;
}

}  // namespace gcache
