"""torch.compile on the CPU. The argument is a constant in the kernel."""

import sys

import torch

scale = float(sys.argv[1])
print(round(torch.compile(lambda x: (x.sin() * scale).sum())(torch.arange(100.0)).item(), 2))
