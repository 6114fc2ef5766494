"""The smallest module of each framework that starts nvcc. None of them needs a GPU.

They share one program, as importing PyTorch takes longer than most of the compiles. The argument
is a directory for the user's own sources.
"""

import ctypes
import hashlib
import os
import sys
from pathlib import Path

os.environ["FLASHINFER_CUDA_ARCH_LIST"] = "9.0a"
os.environ["TORCH_CUDA_ARCH_LIST"] = "9.0"

import tilelang
import tilelang.language as T
import tvm_ffi.cpp
from flashinfer.jit.activation import gen_act_and_mul_module
from torch.utils import cpp_extension

HOST = """#include <c10/util/Exception.h>
extern "C" int twice(int x) { TORCH_CHECK(x > 0); return 2 * x; }
"""
DEVICE = """#include <c10/macros/Macros.h>
namespace { __global__ void k(int* x) { CUDA_KERNEL_ASSERT(x); *x = 1; } }
extern "C" void start(int* x) { k<<<1, 1>>>(x); }
"""


def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


silu = gen_act_and_mul_module("silu")
silu.build(verbose=False)
print("built FlashInfer", digest(silu.jit_library_path))

library = cpp_extension.load_inline(
    "inlined", HOST, DEVICE, is_python_module=False, no_implicit_headers=True
)
print("built load_inline", ctypes.CDLL(library).twice(2), digest(library))

own = Path(sys.argv[1])
own.mkdir(exist_ok=True)
(own / "host.cpp").write_text(HOST)
(own / "device.cu").write_text(DEVICE)
sources = [str(own / "host.cpp"), str(own / "device.cu")]
library = cpp_extension.load("loaded", sources, is_python_module=False)
assert sources[0].encode() in Path(library).read_bytes()
print("built load", ctypes.CDLL(library).twice(3), digest(library))

# SGLang names its kernels in this way.
header = Path(tvm_ffi.__file__).resolve().parent / "include/tvm/ffi/error.h"
text = f'#include "{header}"\nint size() {{ return sizeof __FILE__; }}'
print("built tvm-ffi", tvm_ffi.cpp.load_inline("sized", cpp_sources=text, functions="size").size())


@T.prim_func
def double(values: T.Tensor((128,), "float32")):
    with T.Kernel(1, threads=128):
        for i in T.Parallel(128):
            values[i] = values[i] * 2


kernel = tilelang.compile(double, target={"kind": "cuda", "arch": "sm_80"})
print("built TileLang", len(kernel.get_kernel_source()))
