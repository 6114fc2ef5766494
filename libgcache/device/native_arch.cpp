#include "device/native_arch.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include "gcache/error.hpp"

namespace gcache {
namespace {

[[noreturn]] void no_gpu(const std::string& cause) {
  throw Error("there is no GPU to compile for (" + cause + "); name one with --arch, such as sm_90",
              Error::Kind::no_gpu);
}

template <class Function, class... Arguments>
void call(void* driver, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Function*>(dlsym(driver, name));
  if (function == nullptr) no_gpu(std::string("the driver lacks ") + name);
  if (const CUresult result = function(arguments...); result != CUDA_SUCCESS) {
    no_gpu(std::string(name) + " gave CUDA error " + std::to_string(result));
  }
}

}  // namespace

std::string native_arch() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) no_gpu("the NVIDIA driver is not installed");
  call<decltype(cuInit)>(driver, "cuInit", 0U);
  CUdevice device = 0;
  call<decltype(cuDeviceGet)>(driver, "cuDeviceGet", &device, 0);
  std::string arch = "sm_";
  for (const auto part : {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                          CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}) {
    int value = 0;
    call<decltype(cuDeviceGetAttribute)>(driver, "cuDeviceGetAttribute", &value, part, device);
    arch += std::to_string(value);
  }
  return arch;
}

}  // namespace gcache
