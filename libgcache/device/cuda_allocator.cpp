#include "base/units.hpp"
#include "device/gpu.hpp"
#include "gcache/allocator.hpp"

namespace gcache {
namespace {

// The calling thread may have another context current, or none, so each call pushes the allocator's
// context.
class CudaAllocator final : public Allocator {
 public:
  explicit CudaAllocator(const Gpu& gpu) : context_(gpu), capacity_(gpu.memory_bytes()) {
    const CurrentContext current(context_);
    transfers_ = make_stream();
  }

  DevicePointer allocate(std::size_t bytes) override {
    const CurrentContext current(context_);
    CUdeviceptr block = 0;
    const CUresult result = CUDA_TRY(cuMemAlloc, &block, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return 0;
    check_cuda(result, "cuMemAlloc");
    return block;
  }

  void release(DevicePointer block, std::size_t /*bytes*/) noexcept override {
    const CurrentContext current(context_);
    CUDA_TRY(cuMemFree, block);
  }

  void wait() override {
    const CurrentContext current(context_);
    CUDA_CALL(cuCtxSynchronize);
  }

  std::size_t capacity() override { return capacity_; }

  std::string where() override {
    const CurrentContext current(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    CUDA_CALL(cuMemGetInfo, &free, &total);
    return "on the GPU, which has " + format_size(free) + " free";
  }

  void* allocate_host(std::size_t bytes) override {
    const CurrentContext current(context_);
    void* memory = nullptr;
    const CUresult result = CUDA_TRY(cuMemAllocHost, &memory, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      throw Error("the host has no " + format_size(bytes) + " of memory to pin");
    }
    check_cuda(result, "cuMemAllocHost");
    return memory;
  }

  void release_host(void* memory) noexcept override {
    const CurrentContext current(context_);
    CUDA_TRY(cuMemFreeHost, memory);
  }

  void copy_to_host(void* to, DevicePointer from, std::size_t bytes) override {
    const CurrentContext current(context_);
    CUDA_CALL(cuMemcpyDtoHAsync, to, from, bytes, transfers_.get());
    finish();
  }

  void copy_to_device(DevicePointer to, const void* from, std::size_t bytes) override {
    const CurrentContext current(context_);
    CUDA_CALL(cuMemcpyHtoDAsync, to, from, bytes, transfers_.get());
    finish();
  }

  void fill_with_zeros(DevicePointer block, std::size_t bytes) override {
    const CurrentContext current(context_);
    CUDA_CALL(cuMemsetD8Async, block, static_cast<unsigned char>(0), bytes, transfers_.get());
    finish();
  }

 private:
  void finish() { CUDA_CALL(cuStreamSynchronize, transfers_.get()); }

  Context context_;
  std::size_t capacity_;
  Owned<CUstream> transfers_{nullptr, nullptr};
};

}  // namespace

std::unique_ptr<Allocator> cuda_allocator(int device) {
  return std::make_unique<CudaAllocator>(Gpu(device));
}

}  // namespace gcache
