"""Compares torch's convolution on the GPU with the CPU's, and gives the proof of kernel.cu."""

import sys

import torch


def convolve(device: str) -> torch.Tensor:
    data = (torch.arange(128.0) * 3 % 7 - 3).reshape(1, 2, 8, 8).to(device).requires_grad_()
    weights = (torch.arange(54.0) * 5 % 7 - 3).reshape(3, 2, 3, 3).to(device).requires_grad_()
    result = torch.nn.functional.conv2d(data, weights)
    gradients = torch.autograd.grad(result.sum(), (data, weights))
    return torch.cat([each.detach().flatten() for each in (result, *gradients)]).cpu()


def main() -> None:
    if torch.version.cuda and not torch.cuda.is_available():
        print("cuda-error 100")
        sys.exit("torch finds no usable GPU")
    if not torch.allclose(convolve("cuda"), convolve("cpu"), atol=0.01):
        sys.exit("torch's convolution gives other numbers on the GPU than on the CPU")
    terms = torch.arange(256, device="cuda") + int(sys.argv[1])
    print("@fact", "gpu", torch.cuda.get_device_name(), sep="\t")
    print("@fact", "proof", int((terms * terms % 65521).sum()), sep="\t")


main()
