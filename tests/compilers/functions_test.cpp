// Compares functions.def with the headers of the toolkit that the tests are built with.
#include "compilers/functions.hpp"

#include <doctest/doctest.h>
#include <nvrtc.h>

#include <vector>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define COMPARE(prefix, library, name) \
  CHECK_MESSAGE(same_shape(decltype (&prefix##name)(), fn::library::name), #prefix #name);
#define COMPARE_nvrtc(name) COMPARE(nvrtc, nvrtc, name)
#if CUDA_VERSION < 12080
// Older headers lack these, so they are held to functions of the same form.
#define nvrtcGetPCHCreateStatus nvrtcGetNumSupportedArchs
#define nvrtcGetPCHHeapSizeRequired nvrtcGetPTXSize
#endif
#if CUDA_VERSION < 13030
#define nvrtcGetTileIR nvrtcGetPTX
#define nvrtcGetTileIRSize nvrtcGetPTXSize
#endif
#define COMPARE_driver(name) COMPARE(cu, driver, name)
// A toolkit may come without these three.
#if __has_include(<nvJitLink.h>)
#include <nvJitLink.h>
// The headers of CUDA 12 and 13.0 lack this getter, so it is held to the form of the others.
#define nvJitLinkGetLinkedLTOIR nvJitLinkGetLinkedPtx
#define nvJitLinkGetLinkedLTOIRSize nvJitLinkGetLinkedPtxSize
#define COMPARE_nvjitlink(name) COMPARE(nvJitLink, nvjitlink, name)
#else
#define COMPARE_nvjitlink(name)
#endif
#if __has_include(<nvvm.h>)
#include <nvvm.h>
#define COMPARE_nvvm(name) COMPARE(nvvm, nvvm, name)
#else
#define COMPARE_nvvm(name)
#endif
#if __has_include(<nvPTXCompiler.h>)
#include <nvPTXCompiler.h>
#define COMPARE_ptx_compiler(name) COMPARE(nvPTXCompiler, ptx_compiler, name)
#else
#define COMPARE_ptx_compiler(name)
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace gcache::test {
namespace {

// What matters to a call: whether a parameter is a pointer, or else how wide it is.
template <class T>
constexpr std::size_t shape_of() {
  if constexpr (std::is_pointer_v<T>) {
    return 0;
  } else {
    return std::is_floating_point_v<T> ? SIZE_MAX : sizeof(T);
  }
}

template <class Status, class... Theirs, class... Ours>
bool same_shape(Status (* /*theirs*/)(Theirs...), const TypedFunction<int(Ours...)>& /*ours*/) {
  return std::vector{sizeof(Status), shape_of<Theirs>()...} ==
         std::vector{sizeof(int), shape_of<Ours>()...};
}

}  // namespace

TEST_CASE("each modelled function has the parameters that NVIDIA declares") {
#define FUNCTION(library, name, ...) COMPARE_##library(name)
#define VERSION_2(library, name)
#include "compilers/functions.def"
  CHECK_FALSE(same_shape(decltype (&nvrtcGetPTX)(), fn::nvrtc::CompileProgram));
}

TEST_CASE("only symbols whose parameters are known count as modelled") {
  CHECK(*find_function(Library::nvjitlink, "__nvJitLinkCreate_13_0") == fn::nvjitlink::Create);
  CHECK(*find_function(Library::driver, "cuLinkCreate_v2") == fn::driver::LinkCreate);
  CHECK(find_function(Library::nvjitlink, "__nvJitLinkCreate_14_0") == nullptr);
  CHECK(find_function(Library::driver, "cuLinkCreate_v3") == nullptr);
  CHECK(find_function(Library::nvrtc, "__nvrtcCPEx") == nullptr);
  CHECK(find_function(Library::nvvm, "nvrtcCreateProgram") == nullptr);
}

}  // namespace gcache::test
