#include "device/gpu.hpp"

#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gcache {

Gpu::Gpu(int number) {
  if (const auto cause = why_no_gpu()) {
    throw Error("there is no GPU (" + *cause + ")", Error::Kind::no_gpu);
  }
  int count = 0;
  CUDA_CALL(cuDeviceGetCount, &count);
  if (number < 0 || number >= count) {
    throw_usage("there is no GPU number " + std::to_string(number) + "; the driver shows " +
                counted(static_cast<unsigned>(count), "GPU", "GPUs") + ", numbered from 0");
  }
  CUDA_CALL(cuDeviceGet, &handle_, number);
}

std::string Gpu::name() const {
  std::array<char, 256> text{};
  CUDA_CALL(cuDeviceGetName, text.data(), static_cast<int>(text.size()), handle_);
  return text.data();
}

std::string Gpu::arch() const {
  return "sm_" + std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
         std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

std::string Gpu::pci_address() const {
  std::array<char, 32> text{};
  CUDA_CALL(cuDeviceGetPCIBusId, text.data(), static_cast<int>(text.size()), handle_);
  return text.data();
}

unsigned Gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  CUDA_CALL(cuDeviceGetAttribute, &value, which, handle_);
  return static_cast<unsigned>(value);
}

std::size_t Gpu::memory_bytes() const {
  std::size_t bytes = 0;
  CUDA_CALL(cuDeviceTotalMem, &bytes, handle_);
  return bytes;
}

Context::Context(const Gpu& gpu) : device_(gpu.handle()) {
  CUDA_CALL(cuDevicePrimaryCtxRetain, &handle_, device_);
}

Context::~Context() { CUDA_TRY(cuDevicePrimaryCtxRelease, device_); }

CurrentContext::CurrentContext(CUcontext context) noexcept
    : pushed_(CUDA_TRY(cuCtxPushCurrent, context) == CUDA_SUCCESS) {}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) CUDA_TRY(cuCtxPopCurrent, &popped);
}

Owned<CUstream> make_stream() {
  CUstream stream = nullptr;
  CUDA_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return {stream, [](CUstream old) { CUDA_TRY(cuStreamDestroy, old); }};
}

}  // namespace gcache
