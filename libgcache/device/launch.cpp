#include "device/launch.hpp"

namespace gcache {
namespace {

Owned<CUmodule> load_module(const std::string& cubin) {
  CUmodule module = nullptr;
  CUDA_CALL(cuModuleLoadData, &module, cubin.data());
  return {module, [](CUmodule old) { CUDA_TRY(cuModuleUnload, old); }};
}

Owned<CUevent> make_event() {
  CUevent event = nullptr;
  CUDA_CALL(cuEventCreate, &event, CU_EVENT_DEFAULT);
  return {event, [](CUevent old) { CUDA_TRY(cuEventDestroy, old); }};
}

}  // namespace

Module::Module(const std::string& cubin) : handle_(load_module(cubin)) {}

CUfunction Module::function(const char* name) const {
  CUfunction found = nullptr;
  CUDA_CALL(cuModuleGetFunction, &found, handle_.get(), name);
  return found;
}

void set_carveout(CUfunction function, int shared_percent) {
  CUDA_CALL(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
            shared_percent);
}

Texture::Texture(CUdeviceptr start, std::size_t bytes, unsigned texel_bytes,
                 std::size_t row_bytes) {
  constexpr CUarray_format format = CU_AD_FORMAT_UNSIGNED_INT32;
  const unsigned channels = texel_bytes / 4;
  CUDA_RESOURCE_DESC memory{};
  if (row_bytes == 0) {
    memory.resType = CU_RESOURCE_TYPE_LINEAR;
    memory.res.linear = {start, format, channels, bytes};
  } else {
    memory.resType = CU_RESOURCE_TYPE_PITCH2D;
    memory.res.pitch2D = {start,    format, channels, row_bytes / texel_bytes, bytes / row_bytes,
                          row_bytes};
  }
  CUDA_TEXTURE_DESC sampling{};
  for (auto& edge : sampling.addressMode) edge = CU_TR_ADDRESS_MODE_CLAMP;
  sampling.flags = CU_TRSF_READ_AS_INTEGER;
  CUDA_CALL(cuTexObjectCreate, &handle_, &memory, &sampling, nullptr);
}

Texture::~Texture() { CUDA_TRY(cuTexObjectDestroy, handle_); }

Stopwatch::Stopwatch() : start_(make_event()), stop_(make_event()) {}

void Stopwatch::start(CUstream stream) const { CUDA_CALL(cuEventRecord, start_.get(), stream); }

void Stopwatch::stop(CUstream stream) const { CUDA_CALL(cuEventRecord, stop_.get(), stream); }

double Stopwatch::seconds() const {
  float milliseconds = 0;
  CUDA_CALL(cuEventSynchronize, stop_.get());
  CUDA_CALL(cuEventElapsedTime, &milliseconds, start_.get(), stop_.get());
  return static_cast<double>(milliseconds) / 1e3;
}

}  // namespace gcache
