"""Triton compiles a kernel ahead of time for two kinds of GPU."""

import hashlib

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def normalize(rows, WIDTH: tl.constexpr):
    row = rows + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    x = tl.load(row)
    tl.store(row, x * tl.rsqrt(tl.sum(x * x, 0)))


source = triton.compiler.ASTSource(
    normalize, {"rows": "*fp32", "WIDTH": "constexpr"}, {"WIDTH": 256}
)
for capability in (80, 90):
    kernel = triton.compile(source, GPUTarget("cuda", capability, 32))
    print(capability, hashlib.sha256(kernel.asm["cubin"]).hexdigest())
