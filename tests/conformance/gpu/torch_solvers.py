"""Dense factorizations through cuSOLVER."""

import torch
from torch import linalg

torch.manual_seed(0)
a, b = torch.randn(96, 96, dtype=torch.float64).cuda(), torch.randn(96, 5).double().cuda()
positive = a @ a.T + torch.eye(96, dtype=torch.float64, device="cuda")
results = {
    "solve": linalg.solve(positive, b),
    "cholesky": torch.cholesky_solve(b, linalg.cholesky(positive)),
    "least squares": linalg.lstsq(a[:, :40], b).solution,
    "qr": linalg.qr(a).R,
    "eigenvalues": linalg.eigvalsh(positive),
    "singular values": linalg.svdvals(a),
    "batch of inverses": linalg.inv(torch.stack([positive[:n, :n][-8:, -8:] for n in (8, 16, 24)])),
    # This multiplies a diagonal together, with a reduction that PyTorch compiles at run time.
    "determinant": linalg.det(positive[:8, :8]),
}
for name, x in results.items():
    print(f"{name} {x.cpu().abs().mean():.6g}")
