/// Loads kernels, and launches them in any cache mode. Everything here throws gcache::Error.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "gcache/gcache.hpp"

/// CUstream, cudaStream_t and CUfunction are pointers to these types.
struct CUstream_st;
struct CUfunc_st;

namespace gcache {

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// The launch configuration, which CUDA C++ writes between <<< and >>>.
struct LaunchShape {
  Extent grid;
  Extent block;
  unsigned shared_bytes = 0;
  CUstream_st* stream = nullptr;
};

/// One variant of a kernel: the kernel compiled with one set of cache modes. It keeps its module's
/// code loaded, and is cheap to copy.
class GCACHE_API Kernel {
 public:
  /// Queues a launch of the kernel. Throws unless the number and the sizes of the arguments match
  /// the kernel's parameters.
  template <class... Arguments>
  void launch(const LaunchShape& shape, Arguments... arguments) const {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...));
    launch_with(shape, {static_cast<void*>(&arguments)...}, {sizeof(Arguments)...});
  }
  /// Like launch, but takes a pointer to each argument and the size of each.
  void launch_with(const LaunchShape& shape, std::vector<void*> arguments,
                   const std::vector<std::size_t>& sizes) const;

  /// Returns the CUfunction, for calling the driver directly. If the module has variables, call
  /// this again before each launch.
  [[nodiscard]] CUfunc_st* function() const;

  /// Returns the loads and stores that the cache modes apply to, whether or not they were changed.
  [[nodiscard]] const std::vector<MemoryAccess>& accesses() const;

 private:
  friend class KernelModule;
  struct Variant;
  explicit Kernel(std::shared_ptr<const Variant> variant);

  std::shared_ptr<const Variant> variant_;
};

/// The kernels of one CUDA or PTX source. Threads may share a KernelModule.
///
/// The driver sees each variant as a separate module, yet all variants have to see the same
/// __device__ and __constant__ variables. So launching a different variant from the last one waits
/// for the GPU and copies the variables over, which means that their addresses are not stable. If
/// there are no variables, switching variants costs nothing.
class GCACHE_API KernelModule {
 public:
  /// Compiles the source to PTX. Kernels are loaded into the calling thread's context or, if it has
  /// none, into the primary context of GPU 0, which the CUDA runtime uses too. An empty `job.arch`
  /// means the architecture of that context's GPU. `job.modes` apply to every variant, before the
  /// variant's own modes. `cache` must outlive all calls to `kernel`.
  KernelModule(Cache& cache, CompileJob job);

  /// Returns the kernel `name` with these cache modes. The first call for a variant compiles it,
  /// through the cache. A template has the instances that `job.name_expressions` names.
  Kernel kernel(const std::string& name, LoadMode load = LoadMode::unchanged,
                StoreMode store = StoreMode::unchanged);
  /// Returns the kernel `name` with the cache modes of `rules`. A rule that names no kernel applies
  /// to this one. A rule for a source line needs -lineinfo in `job.options`.
  Kernel kernel(const std::string& name, const std::vector<ModeRule>& rules);

  /// These write or read the first `bytes` bytes of a __device__ or __constant__ variable. Both
  /// wait for the GPU.
  void write_variable(const std::string& name, const void* from, std::size_t bytes);
  void read_variable(const std::string& name, void* to, std::size_t bytes);

 private:
  friend class Kernel;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gcache
