// Calls into the CUDA driver. libcuda is loaded on first use instead of being linked, because most
// commands do not need it and must not pay for loading it. Make every driver call through CUDA_CALL
// or CUDA_TRY. Everything here is thread-safe.
#pragma once

#include <cuda.h>

#include <memory>
#include <optional>
#include <string>
#include <type_traits>

// Newer headers rename this to a function that drivers before CUDA 12.8 lack.
// tests/e2e/test_driver_names.py checks that every name we load is in the driver of CUDA 12.0.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);  // NOLINT(*-identifier-naming)

namespace gcache {

// Loads and initialises the driver. Returns the reason why no GPU can be used, or std::nullopt if
// one can.
std::optional<std::string> why_no_gpu();

// Looks up a function of the driver. Returns null if the driver lacks it or is not installed.
void* driver_symbol(const char* name) noexcept;

// Throws an Error that names `function` and describes `result`, unless that is CUDA_SUCCESS.
void check_cuda(CUresult result, const char* function);

// Implements CUDA_TRY. A null symbol gives CUDA_ERROR_NOT_FOUND.
template <class Function, class... Arguments>
CUresult call_driver(void* symbol, Arguments... arguments) noexcept {
  return symbol ? reinterpret_cast<Function*>(symbol)(arguments...) : CUDA_ERROR_NOT_FOUND;
}

// A unique_ptr for a driver handle, as in Owned<CUstream>.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

}  // namespace gcache

// CUDA_TRY(cuFoo, arguments...) calls a driver function and returns its CUresult. It never throws.
//
// cuda.h renames functions with macros (cuMemAlloc to cuMemAlloc_v2), so the name to look up has to
// come from the preprocessor too.
#define GCACHE_QUOTE(name) #name
#define CUDA_TRY(function, ...)                                                  \
  ::gcache::call_driver<decltype(function)>([] {                                 \
    static void* const symbol = ::gcache::driver_symbol(GCACHE_QUOTE(function)); \
    return symbol;                                                               \
  }() __VA_OPT__(, ) __VA_ARGS__)

// CUDA_CALL is like CUDA_TRY, but throws an Error if the call fails.
#define CUDA_CALL(function, ...) \
  ::gcache::check_cuda(CUDA_TRY(function __VA_OPT__(, ) __VA_ARGS__), #function)
