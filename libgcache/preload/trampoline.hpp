// The trampoline through which every hooked call enters gcache.
//
// We know the parameters of only some functions. Others are private, such as __nvrtcCPEx, or come
// with a later CUDA. So a hook cannot be a C++ function, which would have to guess them. Instead it
// is a stub that puts a tag into a scratch register and jumps to the trampoline. The trampoline
// saves every register that can hold an argument, and asks gcache_route what to do. It then either
// returns a result, or restores the registers and jumps to the real function. The stack is
// untouched, so the real function sees the call exactly as the program made it.
#pragma once

#include <cstddef>

#include "preload/hooked_call.hpp"

namespace gcache {

// There is a fixed pool of stubs for dlsym to return. The tag of each is its index in the pool.
#define GCACHE_STUB_COUNT 1024
constexpr std::size_t stub_count = GCACHE_STUB_COUNT;
void* stub_at(std::size_t number);

// Expands to the assembly code of a stub whose tag is the address of `label`. The linked hooks use
// it.
#if defined(__x86_64__)
#define GCACHE_STUB_WITH(label) "endbr64\n lea " label "(%rip), %r11\n jmp gcache_trampoline\n"
#elif defined(__aarch64__)
#define GCACHE_STUB_WITH(label) \
  "hint 34\n adrp x17, " label "\n add x17, x17, :lo12:" label "\n b gcache_trampoline\n"
#else
#error "CUDA runs on x86-64 and AArch64, and the trampoline is written for those"
#endif

}  // namespace gcache

// Decides what the trampoline does with a call. `tag` identifies the hook, `registers` points to
// the saved integer arguments, `stack` points to the arguments that did not fit into registers, and
// `caller` is the return address. It preserves errno.
extern "C" gcache::Routing gcache_route(gcache::Word tag, gcache::Word* registers,
                                        const gcache::Word* stack, const void* caller);
