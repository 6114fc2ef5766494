/// Loads kernels, and launches them in any cache mode. Everything here throws gcache::Error.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "gcache/gcache.hpp"

// What CUstream, cudaStream_t and CUfunction point to.
struct CUstream_st;
struct CUfunc_st;

namespace gcache {

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// What stands between <<< and >>>.
struct LaunchShape {
  Extent grid;
  Extent block;
  unsigned shared_bytes = 0;
  CUstream_st* stream = nullptr;
};

/// One kernel in one set of modes. It keeps its module's code loaded; copies are cheap.
class GCACHE_API Kernel {
 public:
  /// Queues it. Throws unless the number and the sizes of the arguments are the kernel's.
  template <class... Arguments>
  void launch(const LaunchShape& shape, Arguments... arguments) const {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...));
    launch_with(shape, {static_cast<void*>(&arguments)...}, {sizeof(Arguments)...});
  }
  void launch_with(const LaunchShape& shape, std::vector<void*> arguments,
                   const std::vector<std::size_t>& sizes) const;

  /// For the driver's own calls. If the module has variables, ask again before each launch.
  [[nodiscard]] CUfunc_st* function() const;

  /// What its modes changed, and what not.
  [[nodiscard]] const std::vector<MemoryAccess>& accesses() const;

 private:
  friend class KernelModule;
  struct Variant;
  explicit Kernel(std::shared_ptr<const Variant> variant);

  std::shared_ptr<const Variant> variant_;
};

/// The kernels of one source, CUDA or PTX. Threads may share it.
///
/// Each variant is a module of its own to the driver. So that all of them see the same __device__
/// and __constant__ variables, a launch of another variant than the last waits for the GPU and
/// copies those over: their addresses do not last. Without variables, a switch costs nothing.
class GCACHE_API KernelModule {
 public:
  /// Compiles to PTX. The code goes into the calling thread's context or, if that has none, GPU 0's
  /// primary one, which the CUDA runtime uses too. An empty `job.arch` is that GPU's. `job.modes`
  /// apply to every variant, before its own. `cache` must outlive the calls of `kernel`.
  KernelModule(Cache& cache, CompileJob job);

  /// The first call for a variant compiles it, through the cache. A template has the instances that
  /// `job.name_expressions` names.
  Kernel kernel(const std::string& name, LoadMode load = LoadMode::unchanged,
                StoreMode store = StoreMode::unchanged);
  /// Rules without a kernel's name get this one. A rule for a line needs -lineinfo in
  /// `job.options`.
  Kernel kernel(const std::string& name, const std::vector<ModeRule>& rules);

  /// From the start of a __device__ or __constant__ variable. Both wait for the GPU.
  void write_variable(const std::string& name, const void* from, std::size_t bytes);
  void read_variable(const std::string& name, void* to, std::size_t bytes);

 private:
  friend class Kernel;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace gcache
