"""CUDA C++ in CuPy: a kernel, templates found by name expressions, and a mistake that is caught."""

import cupy as cp
import numpy as np

SQUARE = 'extern "C" __global__ void square(int* x) { x[threadIdx.x] *= x[threadIdx.x]; }'
TOTAL = """
#include <cub/block/block_reduce.cuh>
template <typename T> __global__ void total(T* x) {
  using Reduce = cub::BlockReduce<T, 128>;
  __shared__ typename Reduce::TempStorage storage;
  const T sum = Reduce(storage).Sum(x[threadIdx.x]);
  if (threadIdx.x == 0) x[0] = sum;
}
"""
x = cp.asarray(np.arange(128, dtype=np.int32))
cp.RawKernel(SQUARE, "square")((1,), (128,), (x,))
print(x.get().sum())

types = {"total<int>": np.int32, "total<double>": np.float64}
module = cp.RawModule(code=TOTAL, options=("--std=c++17",), name_expressions=list(types))
for name, dtype in types.items():
    x = cp.asarray(np.arange(128, dtype=dtype))
    module.get_function(name)((1,), (128,), (x,))
    print(name, x.get()[0])

try:
    cp.RawKernel(SQUARE.replace("*=", "*= factor *"), "square").compile()
except cp.cuda.compiler.CompileException as error:
    print('"factor" is undefined' in str(error))
