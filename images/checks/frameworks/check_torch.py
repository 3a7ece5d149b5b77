import os
import shlex
import shutil
from typing import Any

import imgctl_check as check
import imgctl_jit


def built_for() -> str:
    return check.search(check.folder("torch") + "/version.py", r"^cuda\b[^=]*= *['\"]([0-9.]+)")


def build() -> None:
    cuda = built_for()
    usual = (
        "usual"
        if check.search(check.folder("torch") + "/version.py", r"^hip\b.*= *'(.)")
        else "odd"
    )
    check.say("built", cuda or "cpu", check.folder("torch") + "/version.py", usual)
    check.say("builds", "extensions")
    import torch

    if hasattr(torch, "zeros") and check.folder("numpy"):
        torch.zeros(1).numpy()  # It imports beside a NumPy that it cannot use.
    if not cuda:
        return
    runtime = check.mapped("cudart") or check.find_library("libcudart.so." + cuda.split(".")[0])
    check.need_at_least("torch", "CUDA", check.numbers(cuda), runtime)
    if not hasattr(torch, "backends"):
        return
    if hasattr(torch._C, "_cudnn"):
        compiled = torch._C._cudnn.getCompileVersion()
        check.need_at_least("torch", "cuDNN", compiled, check.mapped("cudnn"))
        torch.backends.cudnn.version()
    if check.mapped("nccl"):
        pinned = check.declared(check.distributions("torch", "torch"), "nccl")
        compiled = torch.cuda.nccl.version()
        needed = pinned or (compiled if isinstance(compiled, tuple) else ())
        check.need_at_least("torch", "NCCL", needed, check.mapped("nccl"))


def jit() -> None:
    """Only an image with nvcc is meant for building extensions."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not built_for() or not os.environ["IMGCTL_NVCC"] or not shutil.which(compiler[0]):
        return
    if imgctl_jit.builds_module("torch's extension builder", compiler, "extension.cpp"):
        check.say("passed", "torch's extension builder has nvcc, a compiler and Python.h")


def convolve(torch: Any, device: str) -> Any:
    data = (torch.arange(128.0) * 3 % 7 - 3).reshape(1, 2, 8, 8).to(device).requires_grad_()
    weights = (torch.arange(54.0) * 5 % 7 - 3).reshape(3, 2, 3, 3).to(device).requires_grad_()
    result = torch.nn.functional.conv2d(data, weights)
    gradients = torch.autograd.grad(result.sum(), (data, weights))
    return torch.cat([each.detach().flatten() for each in (result, *gradients)]).cpu()


def reduce(torch: Any) -> None:
    group = torch.distributed
    group.init_process_group("nccl", "file://" + os.path.abspath("group"), world_size=1, rank=0)
    numbers = torch.arange(8.0, device="cuda")
    group.all_reduce(numbers)
    if numbers.tolist() != list(range(8)):
        raise ArithmeticError("an all-reduce gives wrong numbers")


def gpu() -> None:
    if not built_for():
        return
    import torch

    if not torch.allclose(convolve(torch, "cuda"), convolve(torch, "cpu"), atol=0.01):
        raise ArithmeticError("a convolution gives other numbers on the GPU than on the CPU")

    def product(left: Any, right: Any, name: str) -> Any:
        a, b = (torch.tensor(each).cuda().to(getattr(torch, name)) for each in (left, right))
        return (a @ b).float()

    done = ["convolutions", check.multiply(product, hasattr(torch.cuda, "is_bf16_supported"))]
    if getattr(torch.distributed, "is_nccl_available", bool)():
        reduce(torch)
        done.append("an all-reduce")
    terms = torch.arange(check.TERMS, device="cuda") + check.nonce()
    check.prove("torch", (terms * terms % check.MODULUS).tolist(), *done)


check.main(build=build, jit=jit, gpu=gpu)
