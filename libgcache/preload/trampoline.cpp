#include "preload/trampoline.hpp"

#define GCACHE_TEXT_OF(number) #number
#define GCACHE_REPEAT(count) ".rept " GCACHE_TEXT_OF(count) "\n"

#if defined(__x86_64__)
// Besides the argument registers, we save rax, which counts the vector arguments of a variadic
// call, and r10, which is the static chain. XSAVE saves the vector registers at their full width
// (mask 0x46: SSE, AVX, and the upper halves of AVX-512). CPUID is slow in a virtual machine, so
// gcache_has_xsave caches the answer: 0 is not yet known, 1 is no and 2 is yes.
__asm__(R"(
  .local gcache_has_xsave
  .comm gcache_has_xsave, 4, 4
  .pushsection .text.gcache_trampoline, "ax", @progbits
  .globl gcache_trampoline, gcache_stubs
  .hidden gcache_trampoline, gcache_stubs
  .type gcache_trampoline, @function
gcache_trampoline:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  .irp name, r10, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\name
  .endr
  cmpl $0, gcache_has_xsave(%rip)
  jne 1f
  mov %rbx, %r10
  mov $1, %eax
  cpuid
  mov %r10, %rbx
  shr $27, %ecx
  and $1, %ecx
  inc %ecx
  mov %ecx, gcache_has_xsave(%rip)
1:
  sub $2048, %rsp
  and $-64, %rsp
  fxsave (%rsp)
  cmpl $2, gcache_has_xsave(%rip)
  jne 2f
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
  movq $0, \offset(%rsp)
  .endr
  mov $0x46, %eax
  xor %edx, %edx
  xsave (%rsp)
2:
  mov %r11, %rdi
  lea -64(%rbp), %rsi
  lea 16(%rbp), %rdx
  mov 8(%rbp), %rcx
  call gcache_route
  test %rdx, %rdx
  jnz 3f
  .cfi_remember_state
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_restore_state
3:
  mov %rdx, %r11
  fxrstor (%rsp)
  cmpl $2, gcache_has_xsave(%rip)
  jne 4f
  mov $0x46, %eax
  xor %edx, %edx
  xrstor (%rsp)
4:
  lea -64(%rbp), %rsp
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax, r10, rbp
  pop %\name
  .endr
  .cfi_def_cfa %rsp, 8
  jmp *%r11
  .cfi_endproc
  .size gcache_trampoline, . - gcache_trampoline

  .balign 16
gcache_stubs:
  .set .Lgcache_number, 0
)" GCACHE_REPEAT(GCACHE_STUB_COUNT) R"(
  endbr64
  mov $.Lgcache_number, %r11d
  jmp gcache_trampoline
  .balign 16
  .set .Lgcache_number, .Lgcache_number + 1
  .endr
  .popsection
)");
#else
// We also save x8, which holds the address for a result that is too large for registers. `hint 34`
// is `bti c`, the landing pad for an indirect call.
__asm__(R"(
  .pushsection .text.gcache_trampoline, "ax", @progbits
  .globl gcache_trampoline, gcache_stubs
  .hidden gcache_trampoline, gcache_stubs
  .type gcache_trampoline, @function
  .balign 4
gcache_trampoline:
  .cfi_startproc
  stp x29, x30, [sp, -224]!
  .cfi_def_cfa_offset 224
  .cfi_offset 29, -224
  .cfi_offset 30, -216
  mov x29, sp
  stp x0, x1, [sp, 16]
  stp x2, x3, [sp, 32]
  stp x4, x5, [sp, 48]
  stp x6, x7, [sp, 64]
  str x8, [sp, 80]
  stp q0, q1, [sp, 96]
  stp q2, q3, [sp, 128]
  stp q4, q5, [sp, 160]
  stp q6, q7, [sp, 192]
  mov x0, x17
  add x1, sp, 16
  add x2, sp, 224
  mov x3, x30
  bl gcache_route
  mov x16, x1
  cbz x16, 1f
  ldp x0, x1, [sp, 16]
  ldp x2, x3, [sp, 32]
  ldp x4, x5, [sp, 48]
  ldp x6, x7, [sp, 64]
  ldr x8, [sp, 80]
  ldp q0, q1, [sp, 96]
  ldp q2, q3, [sp, 128]
  ldp q4, q5, [sp, 160]
  ldp q6, q7, [sp, 192]
1:
  ldp x29, x30, [sp], 224
  .cfi_def_cfa_offset 0
  .cfi_restore 29
  .cfi_restore 30
  cbz x16, 2f
  br x16
2:
  ret
  .cfi_endproc
  .size gcache_trampoline, . - gcache_trampoline

  .balign 16
gcache_stubs:
  .set .Lgcache_number, 0
)" GCACHE_REPEAT(GCACHE_STUB_COUNT) R"(
  hint 34
  mov x17, .Lgcache_number
  b gcache_trampoline
  .balign 16
  .set .Lgcache_number, .Lgcache_number + 1
  .endr
  .popsection
)");
#endif

namespace gcache {

using Stub = std::array<char, 16>;
extern "C" __attribute__((visibility("hidden"))) std::array<Stub, stub_count> gcache_stubs;

void* stub_at(std::size_t number) { return &gcache_stubs[number]; }

}  // namespace gcache
