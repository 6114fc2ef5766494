"""A convolution and a matrix product with their gradients, which XLA tunes as it compiles."""

import jax
import jax.numpy as jnp
import numpy as np

random = np.random.default_rng(1)
shapes = (8, 32, 32, 16), (3, 3, 16, 32), (32, 64)
images, kernel, head = (random.normal(size=shape).astype(jnp.bfloat16) for shape in shapes)


def loss(kernel, head, images):
    layout = "NHWC", "HWIO", "NHWC"
    features = jax.lax.conv_general_dilated(images, kernel, (1, 1), "SAME", None, None, layout)
    return jnp.mean(jnp.square((jax.nn.relu(features) @ head).astype(jnp.float32)))


value, gradient = jax.jit(jax.value_and_grad(loss))(kernel, head, images)
print(f"{float(value):.2g} {np.abs(np.asarray(gradient).astype(np.float64)).mean():.2g}")
