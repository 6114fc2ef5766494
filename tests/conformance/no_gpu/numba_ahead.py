"""Numba compiles a device function to LTO-IR, and a kernel to PTX that nvJitLink then finishes."""

import hashlib
import math

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode

# Some releases of numba-cuda ask for this alias, which NumPy 2.5 has removed.
np.row_stack = np.vstack
from numba import cuda, float32  # noqa: E402


def decay(values, rate):
    i = cuda.grid(1)
    if i < values.size:
        values[i] *= math.exp(-rate * i)


def length(x, y):
    return math.sqrt(x * x + y * y)


ptx, _ = cuda.compile_ptx(decay, (float32[:], float32), cc=(9, 0))
ltoir, _ = cuda.compile(length, (float32, float32), cc=(9, 0), output="ltoir")
linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=LinkerOptions(arch="sm_90"))
for code in (ptx.encode(), ltoir, linker.link("cubin").code):
    print(hashlib.sha256(code).hexdigest())
