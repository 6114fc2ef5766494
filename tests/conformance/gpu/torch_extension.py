"""A CUDA extension that Ninja builds with nvcc at its first use."""

import ctypes
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

source = Path(__file__).parents[1] / "clamp.cu"
library = ctypes.CDLL(load("clamp", [str(source)], is_python_module=False))
x = torch.arange(-500, 500, dtype=torch.int32).cuda()
error = library.clamp(ctypes.c_void_p(x.data_ptr()), x.numel(), 100)
print(error, int(x.cpu().abs().sum()))
