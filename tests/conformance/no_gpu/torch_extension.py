"""A CUDA extension that Ninja builds with nvcc. An empty input launches no kernel."""

import ctypes
from pathlib import Path

from torch.utils.cpp_extension import load

source = Path(__file__).parents[1] / "clamp.cu"
path = load("clamp", [str(source)], extra_cuda_cflags=["-arch=sm_90"], is_python_module=False)
print(ctypes.CDLL(path).clamp(None, 0, 100))
