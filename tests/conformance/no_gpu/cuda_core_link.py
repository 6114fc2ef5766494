"""cuda.core compiles two sources, and links them as cubins and as LTO-IR."""

import hashlib

from cuda.core import Linker, LinkerOptions, Program, ProgramOptions

SOURCES = [
    "__device__ int cube(int x) { return x * x * x; }",
    """__device__ int cube(int);
    extern "C" __global__ void cubes(int* x) { x[threadIdx.x] = cube(x[threadIdx.x]); }""",
]
for kind, lto in (("cubin", None), ("ltoir", True)):
    options = ProgramOptions(arch="sm_90", relocatable_device_code=True, link_time_optimization=lto)
    parts = [Program(source, "c++", options).compile(kind) for source in SOURCES]
    linker = Linker(*parts, options=LinkerOptions(arch="sm_90", link_time_optimization=lto))
    print(kind, hashlib.sha256(linker.link("cubin").code).hexdigest())
