"""A template kernel that PyTorch hands to NVRTC through ctypes, replayed in a CUDA graph."""

import torch

SOURCE = """
template <int Step> __global__ void advance(int* values) { values[threadIdx.x] += Step; }
"""
values = torch.arange(128, dtype=torch.int32).cuda()
kernels = [torch.cuda._compile_kernel(SOURCE, f"advance<{step}>") for step in (1, 10)]


def step():
    for kernel in kernels:
        kernel(grid=(1, 1, 1), block=(128, 1, 1), args=[values])


step()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    step()
for _ in range(3):
    graph.replay()
print(int(values.cpu().sum()))
