"""Calls NVIDIA's libraries through PyTorch, for `scripts/bench libraries`.

Prints, for each group of calls, how much longer it took the first time, and a sum of its results.
"""

import itertools
import json
import time

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def ones(*shape, dtype):
    return torch.ones(*shape, dtype=dtype, device="cuda")


def attention():
    query = ones(8, 8, 256, 64, dtype=torch.bfloat16).requires_grad_()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        out = functional.scaled_dot_product_attention(query, query, query, is_causal=True)
    out.sum().backward()
    yield out.detach()


def convolution():
    def channels_last(*shape):
        return ones(*shape, dtype=torch.bfloat16).to(memory_format=torch.channels_last)

    images, weights = channels_last(8, 64, 32, 32), channels_last(64, 64, 3, 3)
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        out = functional.conv2d(images.requires_grad_(), weights.requires_grad_(), padding=1)
        out.sum().backward()
    yield out.detach()


def transforms():
    sizes = (17, 127, 1001, 1024, 2622, 4099, 10007, 7**5, 3 << 16, 1 << 22)
    for size, dtype in itertools.product(sizes, (torch.complex64, torch.complex128)):
        yield torch.fft.fft(ones(4, size, dtype=dtype)).real[:, 0]


def products():
    torch.backends.cuda.preferred_blas_library("cublaslt")
    types = (torch.bfloat16, torch.half, torch.float32, torch.float64)
    shapes = ((8, 4096), (1001, 77), (4096, 4096), (768, 3072))
    for dtype, m, (n, k) in itertools.product(types, (1, 7, 64, 333, 4096), shapes):
        x, weights, bias = (ones(*shape, dtype=dtype) for shape in ((m, k), (n, k), (n,)))
        yield functional.linear(x, weights, bias)[0]
        yield (x.T @ x)[0]


def timed(calls):
    start = time.perf_counter()
    total = sum(result.cpu().double().sum().item() for result in calls())
    return time.perf_counter() - start, f"{total:.4g}"


ones(1, dtype=torch.float32).sum().item()
report = {}
for name, calls in {
    "cuDNN: attention, forward and backward": attention,
    "cuDNN: a tuned convolution, forward and backward": convolution,
    "cuFFT: 20 plans": transforms,
    "cuBLASLt: 160 products": products,
}.items():
    (first, total), (second, _) = timed(calls), timed(calls)
    report[name] = {"seconds": first - second, "sum": total}
print(json.dumps(report))
