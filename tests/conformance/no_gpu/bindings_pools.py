"""The main thread compiles first, and then a pool of threads does beside forked workers."""

import hashlib
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

from cuda.bindings import nvrtc


def build(factor):
    source = f"__global__ void scale(int* x) {{ *x *= {factor}; }}".encode()
    _, program = nvrtc.nvrtcCreateProgram(source, b"scale.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"])
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return hashlib.sha256(cubin).hexdigest()


print(build(2))
with multiprocessing.get_context("fork").Pool(2) as workers, ThreadPoolExecutor(2) as threads:
    forked = workers.map_async(build, range(3, 7))
    print(*threads.map(build, range(7, 11)), *forked.get(), sep="\n")
