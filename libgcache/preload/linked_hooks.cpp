// The hooks that a linked program binds to.
//
// Such a program asks for names with a version, such as nvrtcCompileProgram@libnvrtc.so.13, or with
// none, as NVVM and the driver have it. Each is exported here under that version, or under the
// first one of hooks.map, and never as a default. So a call goes on to the library that the caller
// was linked with, and dlsym never finds these: an absent library stays absent.
#include <dlfcn.h>

#include "preload/dispatch.hpp"
#include "preload/loader.hpp"

namespace gcache {
namespace {

// It looks where the loader would have, and for each call, as the answer depends on the caller.
// That takes microseconds beside a compile.
Word call_linked(const char* name, const char* version, const void* caller, const Words& words) {
  const Family family = *family_of(name);
  void* found = look_up(RTLD_NEXT, name, version);
  if (found == nullptr) found = look_up_beside(caller, name, version);
  // A caller that jumped here left no address of its own.
  if (found == nullptr) found = look_up_in_files(file_name_of(family), name, version);
  if (found == nullptr) return failure_of(family);
  const HookedCall call{family, name, reinterpret_cast<AnyFunction>(found), words};
  return belongs_to(family, found) ? dispatch(call) : call.forward();
}

}  // namespace

#define LINKED_HOOK(name, tag, version, exported_as)                                           \
  extern "C" __attribute__((visibility("default")))                                            \
  Word linked##tag##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {     \
    return call_linked(#name, version, __builtin_return_address(0), {a, b, c, d, e, f, g, h}); \
  }                                                                                            \
  __asm__(".symver linked" #tag #name ", " #name "@" exported_as ", remove");
#define PLAIN_HOOK(name) LINKED_HOOK(name, 0, nullptr, "GCACHE_NONE")
#define VERSIONED_HOOK(name, library, major) \
  LINKED_HOOK(name, major, library ".so." #major, library ".so." #major)

#define NVRTC_HOOKS(name) VERSIONED_HOOK(name, "libnvrtc", 12) VERSIONED_HOOK(name, "libnvrtc", 13)
#define NVRTC_GETTERS(output) NVRTC_HOOKS(nvrtcGet##output) NVRTC_HOOKS(nvrtcGet##output##Size)

// nvJitLink has each function once more for every release. A program that was built for a later
// one may call a function that is unknown here, so none of its calls are hooked.
#define NVJITLINK_HOOKS(start, end, major)                    \
  VERSIONED_HOOK(start##Create##end, "libnvJitLink", major)   \
  VERSIONED_HOOK(start##Destroy##end, "libnvJitLink", major)  \
  VERSIONED_HOOK(start##AddData##end, "libnvJitLink", major)  \
  VERSIONED_HOOK(start##AddFile##end, "libnvJitLink", major)  \
  VERSIONED_HOOK(start##Complete##end, "libnvJitLink", major) \
  NVJITLINK_GETTERS(start##GetLinkedCubin, end, major)        \
  NVJITLINK_GETTERS(start##GetLinkedPtx, end, major)          \
  NVJITLINK_GETTERS(start##GetLinkedLTOIR, end, major)        \
  NVJITLINK_GETTERS(start##GetInfoLog, end, major)            \
  NVJITLINK_GETTERS(start##GetErrorLog, end, major)
#define NVJITLINK_GETTERS(getter, end, major)        \
  VERSIONED_HOOK(getter##end, "libnvJitLink", major) \
  VERSIONED_HOOK(getter##Size##end, "libnvJitLink", major)
#define NVJITLINK_RELEASE(major, minor) NVJITLINK_HOOKS(__nvJitLink, _##major##_##minor, major)

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): NVIDIA's names
NVRTC_HOOKS(nvrtcCreateProgram)
NVRTC_HOOKS(nvrtcDestroyProgram)
NVRTC_HOOKS(nvrtcAddNameExpression)
NVRTC_HOOKS(nvrtcCompileProgram)
NVRTC_HOOKS(nvrtcGetLoweredName)
NVRTC_HOOKS(nvrtcSetFlowCallback)
NVRTC_HOOKS(nvrtcGetPCHCreateStatus)
NVRTC_HOOKS(nvrtcGetPCHHeapSizeRequired)
NVRTC_HOOKS(__nvrtcCPEx)
NVRTC_GETTERS(ProgramLog)
NVRTC_GETTERS(PTX)
NVRTC_GETTERS(CUBIN)
NVRTC_GETTERS(LTOIR)
NVRTC_GETTERS(NVVM)
NVRTC_GETTERS(OptiXIR)
NVRTC_GETTERS(TileIR)

NVJITLINK_HOOKS(nvJitLink, , 12)
NVJITLINK_HOOKS(nvJitLink, , 13)
NVJITLINK_RELEASE(12, 0)
NVJITLINK_RELEASE(12, 1)
NVJITLINK_RELEASE(12, 2)
NVJITLINK_RELEASE(12, 3)
NVJITLINK_RELEASE(12, 4)
NVJITLINK_RELEASE(12, 5)
NVJITLINK_RELEASE(12, 6)
NVJITLINK_RELEASE(12, 7)
NVJITLINK_RELEASE(12, 8)
NVJITLINK_RELEASE(12, 9)
NVJITLINK_RELEASE(13, 0)
NVJITLINK_RELEASE(13, 1)
NVJITLINK_RELEASE(13, 2)
NVJITLINK_RELEASE(13, 3)
NVJITLINK_RELEASE(13, 4)
NVJITLINK_RELEASE(13, 5)

PLAIN_HOOK(nvvmCreateProgram)
PLAIN_HOOK(nvvmDestroyProgram)
PLAIN_HOOK(nvvmAddModuleToProgram)
PLAIN_HOOK(nvvmLazyAddModuleToProgram)
PLAIN_HOOK(nvvmVerifyProgram)
PLAIN_HOOK(nvvmCompileProgram)
PLAIN_HOOK(nvvmGetCompiledResult)
PLAIN_HOOK(nvvmGetCompiledResultSize)
PLAIN_HOOK(nvvmGetProgramLog)
PLAIN_HOOK(nvvmGetProgramLogSize)

PLAIN_HOOK(cuGetProcAddress)
PLAIN_HOOK(cuGetProcAddress_v2)
PLAIN_HOOK(cuModuleLoad)
PLAIN_HOOK(cuModuleLoadData)
PLAIN_HOOK(cuModuleLoadDataEx)
PLAIN_HOOK(cuLibraryLoadData)
PLAIN_HOOK(cuLibraryLoadFromFile)
PLAIN_HOOK(cuLinkCreate)
PLAIN_HOOK(cuLinkCreate_v2)
PLAIN_HOOK(cuLinkAddData)
PLAIN_HOOK(cuLinkAddData_v2)
PLAIN_HOOK(cuLinkAddFile)
PLAIN_HOOK(cuLinkAddFile_v2)
PLAIN_HOOK(cuLinkComplete)
PLAIN_HOOK(cuLinkDestroy)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace gcache
