"""Operators that PyTorch compiles with NVRTC at their first use, and one of the user's own."""

import torch
from torch.cuda.jiterator import _create_jit_fn

blend = _create_jit_fn(
    "template <typename T> T blend(T a, T b, T share) { return a + share * (b - a); }", share=0.25
)
x = torch.linspace(0.05, 0.95, 1024).cuda()
results = {
    "erfcx": torch.special.erfcx(x),
    "digamma": torch.digamma(x),
    "digamma, double": torch.digamma(x.double()),
    "i1, strided": torch.special.i1(x[::2]),
    "blend": blend(x, x * x),
}
for name, y in results.items():
    print(f"{name} {y.cpu().double().sum():.6g}")
