"""Calls a function of the CuTe DSL that runs on the host, and so needs no GPU."""

import os

os.environ["CUTE_DSL_ARCH"] = "sm_90a"

import cutlass
from cutlass import cute


@cute.jit
def show(value: cutlass.Int32):
    cute.printf("{}", value * 3)


show(cutlass.Int32(14))
