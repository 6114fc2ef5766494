"""The attention back ends that come compiled with PyTorch."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

torch.manual_seed(0)
for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH):
    q, k, v = (torch.randn(2, 4, 128, 64).to("cuda", torch.half).requires_grad_() for _ in range(3))
    with sdpa_kernel(backend):
        out = scaled_dot_product_attention(q, k, v, is_causal=True)
    out.float().square().sum().backward()
    print(backend.name, *(f"{x.cpu().double().abs().mean():.3g}" for x in (out.detach(), q.grad)))
