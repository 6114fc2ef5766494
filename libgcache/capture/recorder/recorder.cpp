// The recorder, which the CUDA driver loads into a process because CUDA_INJECTION64_PATH names it.
// Through CUPTI it either times every launch on the GPU, or captures the launches that are wanted.
// CUPTI sees the calls of a statically linked runtime too, and the launches inside graphs.
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <span>

#include "base/elf.hpp"
#include "base/environment.hpp"
#include "capture/ptx_log.hpp"
#include "capture/recorder/snapshot.hpp"

#define CUPTI_CALL(function, ...) recorder->call<decltype(function)>(#function, __VA_ARGS__)

namespace gcache::capture {
namespace {

// CUPTI hands over a buffer only when it is full, and a killed process loses the last one.
constexpr std::size_t buffer_bytes = 256 << 10;

struct Recorder {
  std::string directory;
  RecordingRequest request = {};
  void* cupti = nullptr;
  pid_t process = getpid();
  // Guards all below.
  std::mutex mutex = {};
  std::string trace_file = {};
  TraceEncoder trace = {};
  ProcessState state = {};

  template <class Function, class... Arguments>
  CUptiResult call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<Function*>(dlsym(cupti, name));
    return function ? function(arguments...) : CUPTI_ERROR_API_NOT_IMPLEMENTED;
  }
};

// It is never destroyed, as CUPTI calls back while the process exits.
Recorder* recorder = nullptr;

// Keeps exceptions out of the driver and CUPTI.
template <class Work>
void noting_problems(Work work) noexcept try {
  try {
    work();
  } catch (const std::exception& error) {
    File::open(problem_path(recorder->directory), O_WRONLY | O_CREAT).write(describe(error));
  }
} catch (const std::exception& error) {
  dprintf(STDERR_FILENO, "gcache: warning: %s\n", describe(error));
}

void require(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  CUPTI_CALL(cuptiGetResultString, result, &name);
  throw Error(std::string("CUPTI gave ") + name +
              "; it has to support this GPU and driver, and no other profiler may be running");
}

// The file is opened each time, as the program may close descriptors that it does not know.
void append_to_trace() {
  File::open(recorder->trace_file, O_WRONLY | O_CREAT | O_APPEND).write(recorder->trace.take());
}

void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = new (std::nothrow) std::uint8_t[buffer_bytes];
  *size = *buffer != nullptr ? buffer_bytes : 0;
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*size*/, std::size_t used) {
  noting_problems([&] {
    const std::lock_guard guard(recorder->mutex);
    for (CUpti_Activity* record = nullptr;
         CUPTI_CALL(cuptiActivityGetNextRecord, buffer, used, &record) == CUPTI_SUCCESS;) {
      // Later versions of the record add fields at its end.
      const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
      if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kernel->name == nullptr ||
          kernel->start == 0 || kernel->end < kernel->start)
        continue;
      const auto size = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
      recorder->trace.add(kernel->name,
                          {0,
                           kernel->correlationId,
                           kernel->deviceId,
                           kernel->graphId != 0,
                           kernel->start,
                           kernel->end - kernel->start,
                           {size(kernel->gridX), size(kernel->gridY), size(kernel->gridZ),
                            size(kernel->blockX), size(kernel->blockY), size(kernel->blockZ)}});
    }
    append_to_trace();
  });
  delete[] buffer;
}

void finish_trace() {
  if (getpid() != recorder->process) return;
  noting_problems([] {
    require(CUPTI_CALL(cuptiActivityFlushAll, std::uint32_t{CUPTI_ACTIVITY_FLAG_FLUSH_FORCED}));
    const std::lock_guard guard(recorder->mutex);
    recorder->trace.complete();
    append_to_trace();
  });
}

void start_tracing() {
  recorder->trace_file = trace_path(recorder->directory);
  append_to_trace();
  require(CUPTI_CALL(cuptiActivityRegisterCallbacks, give_buffer, take_buffer));
  require(CUPTI_CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  std::atexit(finish_trace);
}

template <class Params>
LaunchCall launch_with(const void* params) {
  const auto& in = *static_cast<const Params*>(params);
  return {in.f,
          {in.gridDimX, in.gridDimY, in.gridDimZ, in.blockDimX, in.blockDimY, in.blockDimZ},
          in.sharedMemBytes,
          in.hStream,
          in.kernelParams};
}

// The variant of a function for the per-thread default stream has the same parameters.
LaunchCall launch_in(std::string_view function, const void* params) {
  if (function.starts_with("cuLaunchCooperativeKernel")) {
    LaunchCall call = launch_with<cuLaunchCooperativeKernel_params>(params);
    call.has_linked_blocks = true;
    return call;
  }
  if (!function.starts_with("cuLaunchKernelEx")) {
    LaunchCall call = launch_with<cuLaunchKernel_params>(params);
    call.extra = static_cast<const cuLaunchKernel_params*>(params)->extra;
    return call;
  }
  const auto& [in, kernel, arguments, extra] = *static_cast<const cuLaunchKernelEx_params*>(params);
  LaunchCall call{
      kernel,
      {in->gridDimX, in->gridDimY, in->gridDimZ, in->blockDimX, in->blockDimY, in->blockDimZ},
      in->sharedMemBytes,
      in->hStream,
      arguments,
      extra};
  for (const CUlaunchAttribute& attribute : std::span(in->attrs, in->numAttrs)) {
    const auto& [x, y, z] = attribute.value.clusterDim;
    call.has_linked_blocks |=
        (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0) ||
        (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && x * y * z > 1);
  }
  return call;
}

// Such a call only adds the launch to a graph.
bool is_being_recorded_in_graph(std::string_view function, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUDA_TRY(cuStreamIsCapturing,
           stream == nullptr && function.ends_with("_ptsz") ? CU_STREAM_PER_THREAD : stream,
           &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void before_launch(const CUpti_CallbackData& data) {
  const LaunchCall call = launch_in(data.functionName, data.functionParams);
  for (Wanted& wanted : recorder->request.wanted) {
    if (data.symbolName == nullptr || wanted.symbol != data.symbolName ||
        wanted.dimensions != call.dimensions ||
        is_being_recorded_in_graph(data.functionName, call.stream) || wanted.skipped-- != 0)
      continue;
    // Of several processes, the first to get here takes the capture.
    const File file = File::try_open(wanted.path, O_RDWR | O_CREAT | O_EXCL);
    try {
      if (!file && errno != EEXIST) throw_errno("write", wanted.path);
      if (file)
        write_snapshot(file, wanted, call, recorder->state, recorder->request.capture_limit);
    } catch (const Error& error) {
      if (file) file.truncate(0);
      File::open(wanted.path + failure_suffix, O_WRONLY | O_CREAT).write(error.what());
    }
  }
}

// The driver has accepted the image, so it is whole.
void note_module(CUmodule module, const char* image) {
  recorder->state.cubins[module] = std::strncmp(image, ELFMAG, SELFMAG) == 0 ? cubin_id(image) : "";
}

// The functions of each family start with the same parameters.
void after_call(std::string_view function, const void* params) {
  if (function == "cuMemMap") {
    recorder->state.allocations.insert(static_cast<const cuMemMap_params*>(params)->ptr);
  } else if (function.starts_with("cuMemAlloc")) {
    recorder->state.allocations.insert(*static_cast<const cuMemAlloc_v2_params*>(params)->dptr);
  } else if (function.starts_with("cuModuleLoadData")) {
    const auto& [module, image] = *static_cast<const cuModuleLoadData_params*>(params);
    note_module(*module, static_cast<const char*>(image));
  } else if (function == "cuModuleLoad") {
    // Inductor loads Triton's kernels this way.
    const auto& [module, path] = *static_cast<const cuModuleLoad_params*>(params);
    const File file = File::try_open(path, O_RDONLY);
    note_module(*module, file ? file.contents().c_str() : "");
  }
}

void on_driver_call(void* /*own*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                    const void* details) {
  const auto& data = *static_cast<const CUpti_CallbackData*>(details);
  const bool is_launch = std::string_view(data.functionName).starts_with("cuLaunch");
  if (is_launch != (data.callbackSite == CUPTI_API_ENTER)) return;
  noting_problems([&] {
    // This also keeps other threads from launching while a capture is taken.
    const std::lock_guard guard(recorder->mutex);
    if (is_launch) return before_launch(data);
    if (*static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS)
      after_call(data.functionName, data.functionParams);
  });
}

void start_capturing() {
  CUpti_SubscriberHandle subscriber = nullptr;
  require(CUPTI_CALL(cuptiSubscribe, &subscriber, on_driver_call, nullptr));
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
        CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2,
        CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged, CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync,
        CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz,
        CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync,
        CUPTI_DRIVER_TRACE_CBID_cuMemAllocFromPoolAsync_ptsz, CUPTI_DRIVER_TRACE_CBID_cuMemMap,
        CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx,
        CUPTI_DRIVER_TRACE_CBID_cuModuleLoad})
    require(CUPTI_CALL(cuptiEnableCallback, 1U, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
}

// A process can have only one CUPTI at work, and PyTorch brings its own.
void* open_cupti(const std::string& path) {
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return library;
  }
  if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  throw Error(dlerror());
}

}  // namespace
}  // namespace gcache::capture

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace gcache::capture;
  const auto directory = gcache::get_env(recording_variable);
  if (!directory || recorder != nullptr) return 1;
  recorder = new Recorder{*directory};
  noting_problems([] {
    recorder->request = read_request(recorder->directory);
    recorder->cupti = open_cupti(recorder->request.cupti);
    recorder->request.wanted.empty() ? start_tracing() : start_capturing();
  });
  return 1;
}
