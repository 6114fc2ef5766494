"""Numba kernels with shared memory, atomics and a device function, for two types."""

import numpy as np

# Some releases of numba-cuda ask for this alias, which NumPy 2.5 has removed.
np.row_stack = np.vstack
from numba import cuda, int32  # noqa: E402


@cuda.jit(device=True)
def bin_of(value):
    return int(value * value) % 32


@cuda.jit
def histogram(values, counts):
    local = cuda.shared.array(32, int32)
    thread = cuda.threadIdx.x
    local[thread] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(local, bin_of(values[i]), 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, thread, local[thread])


for dtype in (np.int32, np.float64):
    counts = cuda.to_device(np.zeros(32, np.int32))
    histogram[256, 32](cuda.to_device(np.arange(10000, dtype=dtype)), counts)
    print(counts.copy_to_host().tolist())
