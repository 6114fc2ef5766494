"""CuPy compiles templates with NVRTC, and looks up their names."""

import hashlib

from cupy.cuda import compiler

# CuPy remembers this answer for each device, so it would ask which one is current.
compiler._get_arch_for_options_for_nvrtc = lambda arch: (f"-arch=sm_{arch}", "cubin")

SOURCE = "template <typename T> __global__ void negate(T* x) { x[threadIdx.x] *= -1; }"
names = ["negate<int>", "negate<double>"]
cubin, lowered = compiler.compile_using_nvrtc(SOURCE, arch="90", name_expressions=names)
print(hashlib.sha256(cubin).hexdigest(), lowered)
