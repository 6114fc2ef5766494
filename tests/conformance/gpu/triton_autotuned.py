"""A matrix product for which Triton compiles and times four configurations."""

import torch
import triton
import triton.language as tl

CONFIGS = [triton.Config({"TILE": tile}, num_warps=warps) for tile in (32, 64) for warps in (2, 4)]


@triton.autotune(CONFIGS, key=["size"])
@triton.jit
def product(a, b, c, size, TILE: tl.constexpr):
    tile = tl.arange(0, TILE)
    rows = (tl.program_id(0) * TILE + tile)[:, None]
    columns = (tl.program_id(1) * TILE + tile)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, TILE):
        left = tl.load(a + rows * size + (start + tile)[None, :])
        right = tl.load(b + (start + tile)[:, None] * size + columns)
        total += tl.dot(left, right)
    tl.store(c + rows * size + columns, total)


torch.manual_seed(0)
# Small whole numbers give the same sums in every configuration.
a, b = (torch.randint(-3, 4, (256, 256)).half() for _ in range(2))
c = torch.empty(256, 256, device="cuda")
product[lambda config: (256 // config["TILE"],) * 2](a.cuda(), b.cuda(), c, 256)
torch.testing.assert_close(c.cpu(), a.float() @ b.float())
print(int(c.cpu().abs().sum()))
