"""A Triton kernel, compiled once for each of two block sizes."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    row = rows + tl.program_id(0) * width + columns
    x = tl.load(row, mask=columns < width, other=-float("inf"))
    weights = tl.exp(x - tl.max(x, 0))
    tl.store(row, weights / tl.sum(weights, 0), mask=columns < width)


torch.manual_seed(0)
for width in (100, 1000):
    x = torch.randn(32, width)
    rows = x.to("cuda", copy=True)
    softmax[(32,)](rows, width, BLOCK=triton.next_power_of_2(width))
    torch.testing.assert_close(rows.cpu(), x.softmax(1), atol=1e-4, rtol=1e-3)
    print(f"{rows.cpu().square().sum():.4g}")
