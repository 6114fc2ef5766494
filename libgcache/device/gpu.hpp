// Wrappers for the driver's devices, contexts and streams. Unless noted otherwise, they throw an
// Error if a driver call fails.
#pragma once

#include <cstddef>
#include <string>

#include "base/non_copyable.hpp"
#include "device/driver.hpp"

namespace gcache {

// Identifies a GPU and queries its properties. This initialises the driver, but creates no context.
class Gpu {
 public:
  // `number` is the CUDA device ordinal. Throws an Error of kind no_gpu if there is no GPU at all,
  // and a usage error if `number` is out of range.
  explicit Gpu(int number);

  [[nodiscard]] CUdevice handle() const { return handle_; }
  [[nodiscard]] std::string name() const;

  // Returns the architecture, such as "sm_90".
  [[nodiscard]] std::string arch() const;

  [[nodiscard]] std::string pci_address() const;
  [[nodiscard]] unsigned attribute(CUdevice_attribute which) const;
  [[nodiscard]] unsigned sm_count() const {
    return attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  }
  [[nodiscard]] std::size_t l2_bytes() const {
    return attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  }
  [[nodiscard]] std::size_t memory_bytes() const;

 private:
  CUdevice handle_ = 0;
};

// Holds a reference to a GPU's primary context, which keeps it alive. It does not make the context
// current; CurrentContext does that.
class Context : NonCopyable {
 public:
  explicit Context(const Gpu& gpu);
  ~Context();

  [[nodiscard]] CUcontext handle() const { return handle_; }

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
};

// Makes a context current on the calling thread, and restores the previous one on destruction. The
// constructor does not throw: if it fails, so does the next driver call.
class CurrentContext : NonCopyable {
 public:
  explicit CurrentContext(CUcontext context) noexcept;
  explicit CurrentContext(const Context& context) noexcept : CurrentContext(context.handle()) {}
  ~CurrentContext();

 private:
  bool pushed_;
};

// Creates a stream in the current context. It does not synchronise with the default stream.
Owned<CUstream> make_stream();

}  // namespace gcache
