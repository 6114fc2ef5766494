#include "device/native_arch.hpp"

#include "device/gpu.hpp"
#include "gcache/error.hpp"

namespace gcache {

std::string native_arch() {
  if (const auto cause = why_no_gpu()) {
    throw Error(
        "there is no GPU to compile for (" + *cause + "); name one with --arch, such as sm_90",
        Error::Kind::no_gpu);
  }
  return Gpu(0).arch();
}

}  // namespace gcache
