"""An FFT with a callback, which NVRTC compiles to LTO-IR and cuFFT links with nvJitLink."""

import cupy as cp
import numpy as np

HALVE = """
__device__ float2 halve(void* input, unsigned long long offset, void* info, void* shared) {
  float2 value = static_cast<float2*>(input)[offset];
  value.x /= 2;
  value.y /= 2;
  return value;
}
"""
signal = np.random.default_rng(0).normal(size=(16, 256)).astype(np.complex64)
with cp.fft.config.set_cufft_callbacks(cb_load=HALVE, cb_load_name="halve", cb_ver="jit"):
    spectrum = cp.fft.fft(cp.asarray(signal)).get()
np.testing.assert_allclose(spectrum, np.fft.fft(signal) / 2, atol=1e-2)
print(f"{np.abs(spectrum).mean():.4g}")
