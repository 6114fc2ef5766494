"""Sparse products through cuSPARSE, which is linked to nvJitLink."""

import torch

torch.manual_seed(0)
matrix = (torch.randint(1, 4, (256, 256)) * (torch.rand(256, 256) < 0.05)).float()
dense = torch.randint(-3, 4, (256, 32)).float()
csr, coo, x = matrix.to_sparse_csr().cuda(), matrix.to_sparse().cuda(), dense.cuda()
results = {
    "CSR by vector": (csr @ x[:, 0].contiguous(), matrix @ dense[:, 0]),
    "CSR by dense": (csr @ x, matrix @ dense),
    "COO by dense": (torch.sparse.mm(coo, x), matrix @ dense),
    "CSR by CSR": ((csr @ csr).to_dense(), matrix @ matrix),
    "sampled": (
        torch.sparse.sampled_addmm(csr, x, x.T).to_dense(),
        matrix + dense @ dense.T * (matrix != 0),
    ),
}
for name, (result, expected) in results.items():
    torch.testing.assert_close(result.cpu(), expected)
    print(name, int(result.cpu().abs().sum()))
