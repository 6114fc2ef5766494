"""cuda.core compiles two sources, links them as PTX and as LTO-IR, and launches both results."""

import cupy as cp
import numpy as np
from cuda.core import Device, LaunchConfig, Linker, LinkerOptions, Program, ProgramOptions, launch

SOURCES = [
    "__device__ int cube(int x) { return x * x * x; }",
    """__device__ int cube(int);
    extern "C" __global__ void cubes(int* x) { x[threadIdx.x] = cube(x[threadIdx.x]); }""",
]
device = Device()
device.set_current()
stream = device.create_stream()
arch = "sm_{}{}".format(*device.compute_capability)
for kind, lto in (("ptx", None), ("ltoir", True)):
    options = ProgramOptions(arch=arch, relocatable_device_code=True, link_time_optimization=lto)
    parts = [Program(source, "c++", options).compile(kind) for source in SOURCES]
    linker = Linker(*parts, options=LinkerOptions(arch=arch, link_time_optimization=lto))
    linked = linker.link("cubin")
    x = cp.asarray(np.arange(64, dtype=np.int32))
    device.sync()
    launch(stream, LaunchConfig(grid=1, block=64), linked.get_kernel("cubes"), x.data.ptr)
    stream.sync()
    print(kind, x.get().sum())
