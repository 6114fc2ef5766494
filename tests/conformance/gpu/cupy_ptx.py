"""A program that ships PTX, which the driver compiles as CuPy loads it."""

from pathlib import Path

import cupy as cp
import numpy as np

module = cp.RawModule(path=str(Path(__file__).with_name("triple.ptx")))
x = cp.asarray(np.arange(64, dtype=np.int32))
module.get_function("triple")((1,), (64,), (x,))
print(x.get().sum())
