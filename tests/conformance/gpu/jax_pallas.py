"""A Pallas kernel, which goes through the Triton inside XLA."""

import jax
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import triton as pallas_triton


def square_and_add(x, y, out):
    out[...] = x[...] * x[...] + y[...]


x = np.arange(1024, dtype=np.int32)
block = pl.BlockSpec((128,), lambda i: (i,))
call = pl.pallas_call(
    square_and_add,
    out_shape=jax.ShapeDtypeStruct(x.shape, x.dtype),
    grid=(8,),
    in_specs=[block, block],
    out_specs=block,
    compiler_params=pallas_triton.CompilerParams(),
)
print(np.asarray(jax.jit(call)(x, x)).sum())
