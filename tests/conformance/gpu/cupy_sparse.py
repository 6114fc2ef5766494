"""Conjugate gradients on a sparse matrix: cuSPARSE and cuBLAS between CuPy's own kernels."""

import cupy as cp
import numpy as np
import scipy.sparse
from cupyx.scipy.sparse import csr_matrix
from cupyx.scipy.sparse.linalg import cg

matrix = scipy.sparse.diags([-1.0, 4.0, -1.0], [-1, 0, 1], shape=(500, 500), format="csr")
solution, unfinished = cg(csr_matrix(matrix), cp.asarray(np.linspace(0, 1, 500)))
print(unfinished, f"{solution.get().sum():.4g}")
