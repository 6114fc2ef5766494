"""Products through cuBLASLt: epilogues, odd shapes, 8-bit integers and 8-bit floats."""

import torch
from torch.nn import functional as F


def random(dtype, *shape):
    # Small whole numbers add up to the same sum in any order.
    return torch.randint(-2, 3, shape).float().to(dtype).cuda()


def show(name, x):
    print(f"{name} {x.cpu().double().abs().mean():.4g}")


torch.manual_seed(0)
torch.backends.cuda.preferred_blas_library("cublaslt")
for dtype in (torch.bfloat16, torch.half, torch.float32):
    for m, n, k in ((256, 512, 128), (33, 1001, 77), (1, 4096, 520)):
        x, weight, bias = random(dtype, m, k), random(dtype, n, k), random(dtype, n)
        show("bias", F.linear(x, weight, bias))
        show("gelu", torch._addmm_activation(bias, x, weight.T, use_gelu=True))
show("batch", random(torch.bfloat16, 7, 65, 40) @ random(torch.bfloat16, 7, 40, 129))
show("int8", torch._int_mm(random(torch.int8, 64, 128), random(torch.int8, 96, 128).T))

if torch.cuda.get_device_capability() >= (8, 9):
    a, b = random(torch.float8_e4m3fn, 80, 256), random(torch.float8_e4m3fn, 112, 256)
    scale, bias = torch.tensor(0.5).cuda(), random(torch.bfloat16, 112)
    show("fp8", torch._scaled_mm(a, b.T, scale, scale, bias=bias, out_dtype=torch.bfloat16))
