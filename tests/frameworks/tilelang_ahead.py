"""Compiles a kernel of TileLang, which needs no GPU for that."""

import hashlib

import tilelang
import tilelang.language as lang


@lang.prim_func
def negate(values: lang.Tensor((64,), "float32")):
    with lang.Kernel(1, threads=64):
        for i in lang.Parallel(64):
            values[i] = -values[i]


tilelang.set_log_level("ERROR")
kernel = tilelang.compile(negate, target={"kind": "cuda", "arch": "sm_80"})
print(hashlib.sha256(kernel.get_kernel_source().encode()).hexdigest())
