"""A training step under torch.compile, whose worker processes run Triton and ptxas."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.LayerNorm(128), nn.Linear(128, 10)).cuda()
x, labels = torch.randn(32, 64).cuda(), torch.randint(10, (32,)).cuda()


@torch.compile
def loss_of(x, labels):
    return nn.functional.cross_entropy(model(x), labels)


loss = loss_of(x, labels)
loss.backward()
print(f"loss {loss.item():.3g}, gradient {model[0].weight.grad.cpu().norm():.3g}")
