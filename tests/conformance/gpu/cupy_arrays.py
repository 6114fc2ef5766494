"""Array code, for which CuPy compiles a kernel per operation, and kernels made from expressions."""

import cupy as cp

gap = cp.ElementwiseKernel("T a, T b", "T c", "c = a > b ? a - b : b - a", "gap")
energy = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = a", "0", "energy")


@cp.fuse()
def polynomial(x):
    return (x * 3 + 2) * x + 1


x = cp.arange(4096).reshape(64, 64) % 97
print(int(gap(x, x.T).sum()), int(energy(x)), int(polynomial(x).max()))
print(x.cumsum(axis=1)[:4, -1].tolist(), x[x > 95].size)
