"""Fused, dilated and 3D convolutions, for which cuDNN can choose engines that it compiles."""

import torch
from torch.nn import functional as F


def random(*shape):
    layout = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
    return torch.randn(shape).to("cuda", torch.half, memory_format=layout)


def show(name, x):
    print(f"{name} {x.detach().cpu().double().abs().mean():.3g}")


torch.manual_seed(0)
x, weight, skip = random(4, 32, 28, 28), random(32, 32, 3, 3), random(4, 32, 28, 28)
bias = torch.randn(32).to("cuda", torch.half)
geometry = (1, 1), (1, 1), (1, 1), 1
show("relu", torch.cudnn_convolution_relu(x, weight, bias, *geometry))
show("add and relu", torch.cudnn_convolution_add_relu(x, weight, skip, 1.0, bias, *geometry))
show("dilated", F.conv2d(x, random(64, 8, 3, 3), dilation=3, groups=4))

volume, cube = random(2, 16, 9, 17, 17).requires_grad_(), random(24, 16, 3, 3, 3).requires_grad_()
out = F.conv3d(volume, cube, stride=(1, 2, 2), padding=1)
out.backward(random(*out.shape))
show("3D", out)
show("3D gradient", cube.grad)
