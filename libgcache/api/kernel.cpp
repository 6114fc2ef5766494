#include "gcache/kernel.hpp"

#include <mutex>

#include "api/variants.hpp"
#include "base/errors.hpp"
#include "device/gpu.hpp"
#include "device/launch.hpp"
#include "ptx/modes.hpp"

namespace gcache {
namespace {

Gpu current_gpu() {
  CUdevice device = 0;
  if (!why_no_gpu()) CUDA_TRY(cuCtxGetDevice, &device);
  return Gpu(device);
}

CompileJob for_gpu(CompileJob job, const Gpu& gpu) {
  if (job.arch.empty() || job.arch == "native") job.arch = gpu.arch();
  return job;
}

}  // namespace

struct __attribute__((visibility("hidden"))) Kernel::Variant {
  KernelModule::State& state;
  const ptx::Function& kernel;
  Module module;
  CUfunction function;
  std::vector<MemoryAccess> accesses;
};

struct __attribute__((visibility("hidden"))) KernelModule::State : NonCopyable {
  State(Cache& cache, const CompileJob& job) : source(cache, job, cache.compile(job_for_ptx(job))) {
    CUDA_CALL(cuCtxGetCurrent, &context);
    if (context == nullptr) context = primary.emplace(Gpu(0)).handle();
  }
  ~State() {
    const CurrentContext current(context);
    // A module must not be unloaded while one of its kernels is running.
    CUDA_TRY(cuCtxSynchronize);
    variants.clear();
  }

  // Callers of the functions below must hold `mutex` and have made `context` current.

  const Kernel::Variant& variant(const ptx::Function& kernel, const std::vector<ModeRule>& rules) {
    std::vector<std::string> key{std::string(kernel.name->text)};
    for (const ModeRule& rule : rules) key.push_back(ptx::describe(rule));
    if (const auto known = variants.find(key); known != variants.end()) return known->second;
    CompileResult result = source.compile(kernel, rules);
    Module module(result.code);
    CUfunction function = module.function(key.front().c_str());
    const Kernel::Variant& made =
        variants
            .emplace(key, Kernel::Variant{*this, kernel, std::move(module), function,
                                          std::move(result.accesses)})
            .first->second;
    if (current_module == nullptr) current_module = &made.module;
    return made;
  }

  void move_variables_to(const Module& module) {
    if (&module == current_module || source.unit().variables.empty()) return;
    CUDA_CALL(cuCtxSynchronize);
    for (const std::string_view name : source.unit().variables) {
      const DeviceRange from = current_module->variable(name);
      CUDA_CALL(cuMemcpy, module.variable(name).start, from.start, from.bytes);
    }
    CUDA_CALL(cuCtxSynchronize);
    current_module = &module;
  }

  CUdeviceptr idle_variable(const std::string& name, std::size_t bytes) {
    const std::string_view known = ptx::symbol_named(source.unit().variables, name, "variable");
    for (const ptx::Function& function : source.unit().functions) {
      if (current_module == nullptr && function.is_kernel) variant(function, {});
    }
    if (current_module == nullptr) throw_usage("the code has no kernel");
    const DeviceRange range = current_module->variable(known);
    if (bytes > range.bytes) {
      throw_usage(name + " has " + std::to_string(range.bytes) + " bytes, not " +
                  std::to_string(bytes));
    }
    CUDA_CALL(cuCtxSynchronize);
    return range.start;
  }

  VariantSource source;
  std::optional<Context> primary;
  CUcontext context = nullptr;
  std::mutex mutex;
  std::map<std::vector<std::string>, Kernel::Variant> variants;
  // The module whose variables are up to date.
  const Module* current_module = nullptr;
};

Kernel::Kernel(std::shared_ptr<const Variant> variant) : variant_(std::move(variant)) {}

void Kernel::launch_with(const LaunchShape& shape, std::vector<void*> arguments,
                         const std::vector<std::size_t>& sizes) const {
  const std::vector<ptx::Parameter>& parameters = variant_->kernel.parameters;
  const auto refuse = [&](const std::string& complaint) {
    throw_usage(ptx::plain_name(variant_->kernel.name->text) + " takes " + complaint);
  };
  if (arguments.size() != parameters.size() || sizes.size() != parameters.size()) {
    refuse(counted(parameters.size(), "argument", "arguments") + ", not " +
           std::to_string(arguments.size()));
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == parameters[i].bytes) continue;
    refuse(std::to_string(parameters[i].bytes) + " bytes as argument " + std::to_string(i) +
           ", not " + std::to_string(sizes[i]));
  }
  const std::lock_guard guard(variant_->state.mutex);
  const CurrentContext current(variant_->state.context);
  variant_->state.move_variables_to(variant_->module);
  launch_shaped(variant_->function, shape, arguments.data());
}

CUfunction Kernel::function() const {
  const std::lock_guard guard(variant_->state.mutex);
  const CurrentContext current(variant_->state.context);
  variant_->state.move_variables_to(variant_->module);
  return variant_->function;
}

const std::vector<MemoryAccess>& Kernel::accesses() const { return variant_->accesses; }

KernelModule::KernelModule(Cache& cache, CompileJob job)
    : state_(std::make_shared<State>(cache, for_gpu(std::move(job), current_gpu()))) {}

Kernel KernelModule::kernel(const std::string& name, LoadMode load, StoreMode store) {
  const bool is_plain = load == LoadMode::unchanged && store == StoreMode::unchanged;
  return kernel(name, is_plain ? std::vector<ModeRule>() : std::vector{ModeRule{load, store}});
}

Kernel KernelModule::kernel(const std::string& name, const std::vector<ModeRule>& rules) {
  const std::lock_guard guard(state_->mutex);
  const CurrentContext current(state_->context);
  return Kernel({state_, &state_->variant(state_->source.kernel(name), rules)});
}

void KernelModule::write_variable(const std::string& name, const void* from, std::size_t bytes) {
  const std::lock_guard guard(state_->mutex);
  const CurrentContext current(state_->context);
  CUDA_CALL(cuMemcpyHtoD, state_->idle_variable(name, bytes), from, bytes);
  CUDA_CALL(cuCtxSynchronize);
}

void KernelModule::read_variable(const std::string& name, void* to, std::size_t bytes) {
  const std::lock_guard guard(state_->mutex);
  const CurrentContext current(state_->context);
  CUDA_CALL(cuMemcpyDtoH, to, state_->idle_variable(name, bytes), bytes);
}

}  // namespace gcache
