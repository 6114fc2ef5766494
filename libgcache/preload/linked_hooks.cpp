// The hooks for programs that are linked against NVIDIA's libraries.
//
// Such a program imports either versioned symbols, such as nvrtcCompileProgram@libnvrtc.so.13, or,
// for NVVM and the driver, unversioned ones. Each hook is exported under the same version or, if it
// has none, under the first version in hooks.map. No hook is a default version. A call can
// therefore go on to the library that the caller was linked with, and dlsym never finds these
// hooks, so a library that is absent still looks absent.
#include "preload/trampoline.hpp"

namespace gcache {

// clang-format off
#define LINKED_HOOK(name, symbol, version, exported_as)                       \
  __asm__(".pushsection .rodata.gcache_tags, \"a\"\n"                         \
          ".L" symbol ": .asciz \"" name "\", \"" version "\"\n"              \
          ".popsection\n"                                                     \
          ".pushsection .text.gcache_hooks, \"ax\"\n"                         \
          ".balign 4\n"                                                       \
          ".globl " symbol "\n"                                               \
          ".type " symbol ", @function\n"                                     \
          symbol ":\n" GCACHE_STUB_WITH(".L" symbol)                          \
          ".size " symbol ", . - " symbol "\n"                                \
          ".symver " symbol ", " name "@" exported_as ", remove\n"            \
          ".popsection");
// clang-format on
#define PLAIN_HOOK(name) LINKED_HOOK(name, "linked" name, "", "GCACHE_NONE")
#define VERSIONED_HOOK(name, library, major) \
  LINKED_HOOK(name, "linked" #major name, library ".so." #major, library ".so." #major)

#define NVRTC_HOOKS(name) VERSIONED_HOOK(name, "libnvrtc", 12) VERSIONED_HOOK(name, "libnvrtc", 13)

// nvJitLink exports each function under a further name for every release. A program that was built
// for a later release than those listed may call a function that is unknown here, so none of its
// calls are hooked.
#define RELEASE_HOOK(name, major, minor) \
  VERSIONED_HOOK("__" name "_" #major "_" #minor, "libnvJitLink", major)
// clang-format off
#define NVJITLINK_HOOKS(name, major)                                                        \
  VERSIONED_HOOK(name, "libnvJitLink", major)                                               \
  RELEASE_HOOK(name, major, 0) RELEASE_HOOK(name, major, 1) RELEASE_HOOK(name, major, 2)    \
  RELEASE_HOOK(name, major, 3) RELEASE_HOOK(name, major, 4) RELEASE_HOOK(name, major, 5)
#define HOOKS_nvjitlink(name)                                                               \
  NVJITLINK_HOOKS("nvJitLink" name, 12) NVJITLINK_HOOKS("nvJitLink" name, 13)               \
  RELEASE_HOOK("nvJitLink" name, 12, 6) RELEASE_HOOK("nvJitLink" name, 12, 7)               \
  RELEASE_HOOK("nvJitLink" name, 12, 8) RELEASE_HOOK("nvJitLink" name, 12, 9)
// clang-format on
#define HOOKS_nvrtc(name) NVRTC_HOOKS("nvrtc" name)
#define HOOKS_nvvm(name) PLAIN_HOOK("nvvm" name)
#define HOOKS_driver(name) PLAIN_HOOK("cu" name)
#define HOOKS_ptx_compiler(name)

#define FUNCTION(library, name, ...) HOOKS_##library(#name)
#define VERSION_2(library, name) HOOKS_##library(#name "_v2")
#include "compilers/functions.def"

// gcache does not model these functions. They are hooked so that a program that imports one is
// still cached until it actually calls it.
NVRTC_HOOKS("nvrtcSetFlowCallback")
NVRTC_HOOKS("nvrtcGetNVVM")
NVRTC_HOOKS("nvrtcGetNVVMSize")
NVRTC_HOOKS("__nvrtcCPEx")

}  // namespace gcache
