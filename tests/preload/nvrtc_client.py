"""Compiles with NVRTC several times in one process, and prints what each compile gave.

The arguments are the library, and then the options of one compile each, separated by spaces. An
argument such as `v.h:TEXT` writes that file instead.
"""

import ctypes
import hashlib
import sys
import time
from pathlib import Path

nvrtc = ctypes.CDLL(sys.argv[1])


def output_of(program: ctypes.c_void_p, getter: str) -> str:
    if not hasattr(nvrtc, f"nvrtcGet{getter}"):
        return "none"
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{getter}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{getter}")(program, buffer)
    return hashlib.sha256(buffer.raw).hexdigest()


def compile_with(options: list[bytes]) -> None:
    program = ctypes.c_void_p()
    source = Path("k.cu").read_bytes()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None)
    array = (ctypes.c_char_p * len(options))(*options)
    result = nvrtc.nvrtcCompileProgram(program, len(options), array)
    heap = ctypes.c_size_t(1)
    nvrtc.nvrtcGetPCHHeapSizeRequired(program, ctypes.byref(heap))
    outputs = [output_of(program, getter) for getter in ("CUBIN", "TileIR", "ProgramLog")]
    print(result, nvrtc.nvrtcGetPCHCreateStatus(program), heap.value > 0, *outputs)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


for argument in sys.argv[2:]:
    if argument.startswith("-"):
        compile_with([b"-arch=sm_90", b"-I.", *argument.encode().split()])
    else:
        name, text = argument.split(":")
        Path(name).write_text(text)
        time.sleep(0.05)  # a header that was written a moment ago is not trusted
