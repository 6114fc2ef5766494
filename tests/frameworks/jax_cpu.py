"""JAX on the CPU. The argument is a constant in the kernel."""

import sys

import jax
import jax.numpy as jnp

scale = float(sys.argv[1])
print(round(float(jax.jit(lambda x: (jnp.sin(x) * scale).sum())(jnp.arange(100.0))), 2))
