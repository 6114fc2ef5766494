"""CuPy's nvcc back end, which compiles each source in a new temporary folder."""

import cupy as cp
import numpy as np

SOURCE = """
extern "C" __global__ void count_bits(unsigned* x) { x[threadIdx.x] = __popc(x[threadIdx.x]); }
"""
x = cp.asarray(np.arange(256, dtype=np.uint32))
cp.RawKernel(SOURCE, "count_bits", backend="nvcc")((1,), (256,), (x,))
print(x.get().sum())
