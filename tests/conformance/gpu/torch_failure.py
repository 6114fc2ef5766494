"""A program that compiles and then fails, as a training run does whose loss is not finite."""

import sys

import torch

loss = torch.special.ndtri(torch.linspace(0.5, 1.5, 64).cuda()).sum().item()
print("loss", loss)
sys.exit(0 if loss < 1e6 else 3)
