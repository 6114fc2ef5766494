"""Each epoch forks new workers, and the parent compiles a new operator while they load."""

import torch
from torch.utils.data import DataLoader, TensorDataset

data = TensorDataset(torch.linspace(0.1, 0.9, 64 * 32).view(64, 32))
loader = DataLoader(data, 8, num_workers=2, pin_memory=True, multiprocessing_context="fork")
for operator in (torch.special.entr, torch.special.erfcx, torch.sinc):
    total = sum(operator(batch.cuda(non_blocking=True)).sum().item() for (batch,) in loader)
    print(f"{total:.6g}")
