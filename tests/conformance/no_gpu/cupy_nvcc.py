"""CuPy's nvcc back end, which compiles each source in a new temporary folder."""

import hashlib

from cupy.cuda import compiler

SOURCE = 'extern "C" __global__ void count_bits(unsigned* x) { *x = __popc(*x); }'
print(hashlib.sha256(compiler.compile_using_nvcc(SOURCE, arch="90")).hexdigest())
