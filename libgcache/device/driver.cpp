#include "device/driver.hpp"

#include <dlfcn.h>

#include "gcache/error.hpp"

namespace gcache {
namespace {

void* driver() noexcept {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return library;
}

std::string describe(CUresult result, const char* function) {
  const char* text = nullptr;
  CUDA_TRY(cuGetErrorString, result, &text);
  return std::string(function) + " gave CUDA error " + std::to_string(result) +
         (text ? std::string(": ") + text : "");
}

}  // namespace

void* driver_symbol(const char* name) noexcept {
  return driver() ? dlsym(driver(), name) : nullptr;
}

std::optional<std::string> why_no_gpu() {
  if (driver() == nullptr) return "the NVIDIA driver is not installed";
  const CUresult result = CUDA_TRY(cuInit, 0U);
  if (result == CUDA_SUCCESS) return std::nullopt;
  return describe(result, "cuInit");
}

void check_cuda(CUresult result, const char* function) {
  if (result != CUDA_SUCCESS) throw Error(describe(result, function));
}

}  // namespace gcache
