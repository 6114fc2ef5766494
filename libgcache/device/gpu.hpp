#pragma once

#include <cstddef>
#include <string>

#include "device/driver.hpp"

namespace gcache {

// One GPU's facts. Asking for them makes no context.
class Gpu {
 public:
  // Throws an Error of kind no_gpu if there is no GPU at all, and a usage error for a wrong number.
  explicit Gpu(int number);

  [[nodiscard]] CUdevice handle() const { return handle_; }
  [[nodiscard]] std::string name() const;
  // Such as "sm_90".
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

// Keeps a GPU's primary context alive.
class Context {
 public:
  explicit Context(const Gpu& gpu);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] CUcontext handle() const { return handle_; }

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
};

// Makes a context the calling thread's for a while. If that fails, so does the next call.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context) noexcept;
  explicit CurrentContext(const Context& context) noexcept : CurrentContext(context.handle()) {}
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  bool pushed_;
};

// In the current context. It does not synchronise with the default stream.
Owned<CUstream> make_stream();

}  // namespace gcache
