"""Operations outside jit, which XLA compiles one by one, around an FFT of odd sizes."""

import jax.numpy as jnp
import numpy as np

image = jnp.asarray(np.random.default_rng(0).normal(size=(61, 127)).astype(np.float32))
spectrum = jnp.fft.rfft2(image)
smooth = jnp.fft.irfft2(spectrum * jnp.exp(-jnp.arange(64) / 8), image.shape)
print(f"{float(jnp.abs(spectrum).mean()):.4g} {float(jnp.sort(smooth.ravel())[-1]):.3g}")
