"""Attention on cuDNN, whose kernels XLA has it compile for the forward and the backward pass."""

import jax
import jax.numpy as jnp
import numpy as np

random = np.random.default_rng(0)
q, k, v = (random.normal(size=(2, 128, 4, 64)).astype(jnp.bfloat16) for _ in range(3))


def loss(q, k, v):
    out = jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn")
    return jnp.sum(jnp.square(out.astype(jnp.float32)))


value, gradient = jax.jit(jax.value_and_grad(loss))(q, k, v)
print(f"{float(value):.3g} {np.abs(np.asarray(gradient).astype(np.float64)).mean():.2g}")
