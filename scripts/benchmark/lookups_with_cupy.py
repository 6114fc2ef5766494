"""The program `lookups` of kernels/tune/programs.cu, as a user of CuPy would write it."""

import importlib
from pathlib import Path

# Only a machine with a GPU has this package, so the type checker must not look for it.
cupy = importlib.import_module("cupy")

source = (Path(__file__).parents[2] / "kernels/tune/lookup.cu").read_text()
lookup = cupy.RawKernel(source.replace("__global__", 'extern "C" __global__'), "lookup")
samples, gains = (cupy.arange(size << 20, dtype=cupy.float32) % 4 for size in (128, 6))
totals = cupy.zeros(1056 * 256, cupy.float32)
for _ in range(200):
    lookup((1056,), (256,), (samples, gains, totals, *map(cupy.uint32, (samples.size, gains.size))))
print("checksum", totals.get().sum(dtype="float64"))
