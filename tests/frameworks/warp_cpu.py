"""Warp on the CPU. The argument is a constant in the kernel."""

import sys

import warp as wp

wp.config.log_level = wp.LOG_WARNING
SCALE = wp.constant(float(sys.argv[1]))


@wp.kernel
def fill(values: wp.array(dtype=float)):
    values[wp.tid()] = wp.sin(float(wp.tid())) * SCALE


values = wp.zeros(100, device="cpu")
wp.launch(fill, 100, [values], device="cpu")
print(round(float(values.numpy().sum()), 2))
