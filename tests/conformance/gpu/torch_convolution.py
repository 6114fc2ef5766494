"""A training step of a small network in bfloat16 and channels-last, with cuDNN's autotuning."""

import torch
from torch import nn

torch.manual_seed(0)
torch.backends.cudnn.benchmark = True
model = nn.Sequential(
    nn.Conv2d(3, 64, 7, stride=2, padding=3),
    nn.BatchNorm2d(64),
    nn.ReLU(),
    nn.Conv2d(64, 64, 3, padding=1, groups=64),
    nn.ConvTranspose2d(64, 32, 4, stride=2, padding=1),
).to("cuda", memory_format=torch.channels_last)
images = torch.randn(8, 3, 64, 64).to("cuda", memory_format=torch.channels_last)
with torch.autocast("cuda", torch.bfloat16):
    out = model(images)
loss = out.float().square().mean()
loss.backward()
print(f"loss {loss.item():.2g}, gradient {model[0].weight.grad.cpu().norm():.2g}")
