"""Each epoch forks new workers, and the parent compiles with NVRTC while they load."""

import hashlib

import torch
from torch.cuda._utils import _nvrtc_compile
from torch.utils.data import DataLoader

SOURCE = "template <int Step> __global__ void advance(int* x) { x[threadIdx.x] += Step; }"
loader = DataLoader(torch.arange(24), 12, num_workers=2, multiprocessing_context="fork")
for epoch in range(2):
    for batch in loader:
        cubin, name = _nvrtc_compile(SOURCE, f"advance<{epoch + int(batch.sum())}>", "90")
        print(name, hashlib.sha256(cubin).hexdigest())
