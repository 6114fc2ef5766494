"""Triton's own autotuner, with a size that is not in its key. A formula stands in for the GPU."""

import sys
from types import SimpleNamespace

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

triton.runtime.driver.set_active(
    SimpleNamespace(get_current_target=lambda: GPUTarget("cuda", 90, 32))
)
size = int(sys.argv[1])
launch = {}


@triton.jit
def fill(size, width, block: tl.constexpr):
    pass


def time_of(call, quantiles):
    call()
    return [launch["block"] + size / launch["block"]] * len(quantiles)


fill.run = lambda *_, **options: launch.update(options)
blocks = [triton.Config({"block": block}) for block in (16, 1024)]
triton.autotune(blocks, key=["width"], do_bench=time_of)(fill)[(1,)](size, 64)
print(launch["block"])
