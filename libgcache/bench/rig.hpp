// What every gbench command needs of a GPU.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "bench/kernels.hpp"
#include "bench/report.hpp"
#include "device/gpu.hpp"
#include "device/launch.hpp"
#include "device/throttle.hpp"
#include "gcache/memory.hpp"

namespace gcache::bench {

struct Options {
  Settings cache;
  int device = 0;
  unsigned samples = 15;
  bool counters = false;
  std::function<void(const std::string& message)> on_warning;
  std::function<void(const char* activity, std::uint64_t done, std::uint64_t total)> on_progress;
};

// A temporary that is freed at the end of its scope.
class Buffer {
 public:
  Buffer(MemoryManager& memory, std::size_t bytes, std::string_view label, Stream stream)
      : memory_(memory), pointer_(memory.allocate(bytes, label, stream)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { memory_.free_lazily(pointer_); }

  [[nodiscard]] DevicePointer pointer() const { return pointer_; }

 private:
  MemoryManager& memory_;
  DevicePointer pointer_;
};

// Work to be measured. Each step only queues it on the rig's stream.
class Trial {
 public:
  virtual ~Trial() = default;
  // Puts the caches into the state in which the work is to find them.
  virtual void prepare() = 0;
  virtual void run() = 0;
  // Undoes what would affect another trial.
  virtual void finish() = 0;
};

struct Timings {
  // For each trial.
  std::vector<std::vector<double>> seconds;
  std::string throttled;
};

// Its GPU's context is the calling thread's for as long as it lives.
class Rig {
 public:
  // Compiles `programs`, and its own.
  Rig(Options options, std::vector<Program> programs);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] CUcontext context() const { return context_.handle(); }
  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  [[nodiscard]] MemoryManager& memory() { return memory_; }
  // Fills the GPU once, for kernels that loop over any amount of work.
  [[nodiscard]] Grid full_grid() const { return full_grid_; }

  [[nodiscard]] Module load(const Program& program) const;
  [[nodiscard]] CUfunction support(const char* name) const { return support_.function(name); }
  [[nodiscard]] Buffer allocate(std::size_t bytes, std::string_view label) {
    return {memory_, bytes, label, stream()};
  }

  // Queued on the stream.
  void fill_with_data(DevicePointer start, unsigned words, unsigned first = 0) const;
  void fill_with_zeros(DevicePointer start, std::size_t bytes) const;
  void flush_caches() const;

  // These wait for the stream.
  template <class T>
  [[nodiscard]] std::vector<T> read(DevicePointer start, std::size_t count) const {
    std::vector<T> items(count);
    CUDA_CALL(cuMemcpyDtoHAsync, items.data(), start, count * sizeof(T), stream());
    CUDA_CALL(cuStreamSynchronize, stream());
    return items;
  }
  // The trials take turns, so that a drift in clocks or heat meets them all alike.
  [[nodiscard]] Timings time(const std::vector<Trial*>& trials, unsigned samples) const;
  double measure_sm_hertz();

  // Fills in what all reports have.
  [[nodiscard]] Report sign(const char* command, Report report) const;

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Options options_;
  Gpu gpu_;
  std::map<std::string, std::string> codes_;
  Context context_;
  CurrentContext current_;
  Owned<CUstream> stream_;
  MemoryManager memory_;
  Grid full_grid_;
  Module support_;
  std::size_t scratch_bytes_;
  Buffer scratch_;
  std::optional<ThrottleSensor> throttle_;
};

// Where kernels add up a 32-bit sum. It starts at 0.
class Sums {
 public:
  explicit Sums(Rig& rig);

  [[nodiscard]] DevicePointer pointer() const { return buffer_.pointer(); }
  // Waits for the stream.
  [[nodiscard]] unsigned total() const;

 private:
  Rig& rig_;
  Buffer buffer_;
};

}  // namespace gcache::bench
