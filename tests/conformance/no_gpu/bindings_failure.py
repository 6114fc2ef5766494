"""A build script that ends with a status of its own at the first source that does not compile."""

import sys

from cuda.bindings import nvrtc

for body in ("int unused; *x = 1;", "*x = missing;"):
    source = f"__global__ void store(int* x) {{ {body} }}".encode()
    _, program = nvrtc.nvrtcCreateProgram(source, b"store.cu", 0, [], [])
    (result,) = nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    print(result.name, log.decode().rstrip("\0"))
    if result != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        sys.exit(3)
