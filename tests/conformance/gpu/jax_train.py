"""Gradient descent on a small network, in one compiled loop."""

import jax
import jax.numpy as jnp
import numpy as np

random = np.random.default_rng(0)
x = random.normal(size=(128, 32)).astype(np.float32)
weights = [random.normal(0, 0.1, shape).astype(np.float32) for shape in ((32, 64), (64, 1))]


def loss(weights, x):
    return jnp.mean((jnp.tanh(x @ weights[0]) @ weights[1] - jnp.sin(x[:, :1])) ** 2)


@jax.jit
def train(weights, x):
    def step(weights, _):
        value, gradients = jax.value_and_grad(loss)(weights, x)
        return [w - 0.05 * g for w, g in zip(weights, gradients, strict=True)], value

    return jax.lax.scan(step, weights, length=10)[1]


print(*(f"{value:.3g}" for value in np.asarray(train(weights, x))[::3]))
