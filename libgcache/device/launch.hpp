// Code, textures and events in the current context.
#pragma once

#include <array>
#include <string>

#include "device/driver.hpp"
#include "gcache/kernel.hpp"

namespace gcache {

struct DeviceRange {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
};

class Module {
 public:
  explicit Module(const std::string& cubin);

  [[nodiscard]] CUfunction function(const char* name) const;
  [[nodiscard]] DeviceRange variable(std::string_view name) const;

 private:
  Owned<CUmodule> handle_;
};

struct Grid {
  unsigned blocks = 1;
  unsigned threads = 1;
};

// The arguments' types must be those of the kernel's parameters.
template <class... Arguments>
void launch(CUfunction function, Grid grid, CUstream stream, Arguments... arguments) {
  std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
  CUDA_CALL(cuLaunchKernel, function, grid.blocks, 1U, 1U, grid.threads, 1U, 1U, 0U, stream,
            pointers.data(), nullptr);
}

unsigned attribute_of(CUfunction function, CUfunction_attribute which);

// For another's kernel. A refusal names the limit that the shape is past.
void launch_shaped(CUfunction function, const LaunchShape& shape, void** arguments);

// How much of an SM's storage a kernel leaves to shared memory. The rest is L1.
void set_carveout(CUfunction function, int shared_percent);

// A texture object over device memory, with texels of one or four 32-bit words.
class Texture {
 public:
  // One-dimensional if `row_bytes` is 0.
  Texture(CUdeviceptr start, std::size_t bytes, unsigned texel_bytes, std::size_t row_bytes = 0);
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture();

  [[nodiscard]] CUtexObject handle() const { return handle_; }

 private:
  CUtexObject handle_ = 0;
};

// Times work on a stream by the GPU's clock.
class Stopwatch {
 public:
  Stopwatch();

  void start(CUstream stream) const;
  void stop(CUstream stream) const;
  // Waits for the work.
  [[nodiscard]] double seconds() const;

 private:
  Owned<CUevent> start_;
  Owned<CUevent> stop_;
};

}  // namespace gcache
