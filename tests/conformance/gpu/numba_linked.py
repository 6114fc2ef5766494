"""A Numba kernel that calls CUDA C++, so that NVVM, NVRTC and nvJitLink all take part."""

import numpy as np

# Some releases of numba-cuda ask for this alias, which NumPy 2.5 has removed.
np.row_stack = np.vstack
from numba import cuda  # noqa: E402

SOURCE = """
extern "C" __device__ int reverse_byte(int* result, int x) {
  *result = __brev(x) >> 24;
  return 0;
}
"""
reverse_byte = cuda.declare_device("reverse_byte", "int32(int32)")


@cuda.jit(link=[cuda.CUSource(SOURCE)])
def reverse(values):
    i = cuda.grid(1)
    values[i] = reverse_byte(values[i])


values = cuda.to_device(np.arange(256, dtype=np.int32))
reverse[1, 256](values)
print(values.copy_to_host()[:8].tolist())
