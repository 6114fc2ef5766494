// Calls into the CUDA driver, which is loaded on first use: most commands must not pay for it.
#pragma once

#include <cuda.h>

#include <memory>
#include <optional>
#include <string>
#include <type_traits>

namespace gcache {

// Starts the driver. Returns why there is no GPU to use, if there is none.
std::optional<std::string> why_no_gpu();

// Null if the driver lacks it, or is not installed.
void* driver_symbol(const char* name) noexcept;
void check_cuda(CUresult result, const char* function);

template <class Function, class... Arguments>
CUresult call_driver(void* symbol, Arguments... arguments) noexcept {
  return symbol ? reinterpret_cast<Function*>(symbol)(arguments...) : CUDA_ERROR_NOT_FOUND;
}

// The owner of a handle such as CUstream.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

}  // namespace gcache

// cuda.h renames functions with macros (cuMemAlloc to cuMemAlloc_v2), so the name to look up has to
// come from the preprocessor too.
#define GCACHE_QUOTE(name) #name
#define CUDA_TRY(function, ...)                                                  \
  ::gcache::call_driver<decltype(function)>([] {                                 \
    static void* const symbol = ::gcache::driver_symbol(GCACHE_QUOTE(function)); \
    return symbol;                                                               \
  }() __VA_OPT__(, ) __VA_ARGS__)
// The same, but a failure throws.
#define CUDA_CALL(function, ...) \
  ::gcache::check_cuda(CUDA_TRY(function __VA_OPT__(, ) __VA_ARGS__), #function)
