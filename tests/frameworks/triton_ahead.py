"""Triton ahead of time. The argument is a constant in the kernel."""

import hashlib
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def scale(values, FACTOR: tl.constexpr):
    place = values + tl.arange(0, 64)
    tl.store(place, tl.load(place) * FACTOR)


types = {"values": "*fp32", "FACTOR": "constexpr"}
source = triton.compiler.ASTSource(scale, types, {"FACTOR": float(sys.argv[1])})
kernel = triton.compile(source, GPUTarget("cuda", 90, 32))
arithmetic = [line for line in kernel.asm["ptx"].splitlines() if "f32" in line]
print(hashlib.sha256(repr(arithmetic).encode()).hexdigest(), len(kernel.asm["cubin"]) > 0)
