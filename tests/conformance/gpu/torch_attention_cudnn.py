"""Causal attention on cuDNN, which compiles its forward and backward kernels at run time."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

torch.manual_seed(0)
q, k, v = (torch.randn(2, 4, 256, 64).to("cuda", torch.bfloat16).requires_grad_() for _ in range(3))
with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
    out = scaled_dot_product_attention(q, k, v, is_causal=True)
out.float().square().sum().backward()
for name, x in {"out": out.detach(), "dq": q.grad, "dk": k.grad, "dv": v.grad}.items():
    print(f"{name} {x.cpu().double().abs().mean():.3g}")
