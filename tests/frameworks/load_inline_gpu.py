"""An extension with a CUDA kernel and Python bindings, which PyTorch builds at its first use."""

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <torch/extension.h>

__global__ void soften(const float* in, float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] / (1 + fabsf(in[i]));
}

torch::Tensor softsign(torch::Tensor in) {
  TORCH_CHECK(in.is_cuda() && in.is_contiguous());
  auto out = torch::empty_like(in);
  const int count = in.numel();
  soften<<<(count + 255) / 256, 256>>>(in.data_ptr<float>(), out.data_ptr<float>(), count);
  return out;
}
"""
declaration = "torch::Tensor softsign(torch::Tensor);"
module = load_inline("softsign", declaration, SOURCE, functions=["softsign"])
print(f"{module.softsign(torch.linspace(0, 9, 1000, device='cuda')).sum().item():.3f}")
