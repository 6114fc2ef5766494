"""Two ranks under torchrun share one GPU. Both compile one kernel at once, and one of their own."""

import torch
from torch import distributed

distributed.init_process_group("gloo")
rank = distributed.get_rank()
x = torch.linspace(0.1, 0.4, 256).cuda()
distributed.barrier()
twice = torch.cuda._compile_kernel(
    "__global__ void twice(float* x) { x[threadIdx.x] *= 2; }", "twice"
)
twice(grid=(1, 1, 1), block=(256, 1, 1), args=[x])
y = (torch.special.entr, torch.special.erfcx)[rank](x)
distributed.all_reduce(y)
if rank == 0:
    print(f"{y.cpu().sum():.6g}")
distributed.destroy_process_group()
