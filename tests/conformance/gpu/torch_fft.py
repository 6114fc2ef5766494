"""Transforms of awkward sizes, for which cuFFT can finish its kernels when it makes the plan."""

import torch

torch.manual_seed(0)
for size in (17, 127, 1001, 2 * 3 * 19 * 23, 4099):
    for dtype in (torch.float32, torch.float64):
        x = torch.randn(8, size, dtype=dtype)
        spectrum = torch.fft.rfft(x.cuda())
        torch.testing.assert_close(torch.fft.irfft(spectrum, size).cpu(), x, atol=1e-3, rtol=0)
        print(f"{size} {spectrum.cpu().abs().mean():.4g}")

# The absolute value of a complex tensor is one of PyTorch's own run-time kernels.
volume = torch.randn(11, 37, 53, dtype=torch.complex64).cuda()
print(f"3D {torch.fft.fftn(volume).abs().cpu().mean():.4g}")
