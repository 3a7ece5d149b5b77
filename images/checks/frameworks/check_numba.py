"""Numba is mostly installed for the CPU. Only numba-cuda shows that it is meant for a GPU."""

import math
import os
from typing import Any

import imgctl_check as check

FOR_GPU = bool(check.folder("numba_cuda"))


def build() -> None:
    if FOR_GPU:
        check.say("built", "", check.folder("numba_cuda"), "odd")


def sine(numbers: Any) -> None:
    numbers[0] = math.sin(numbers[0])


def compile_kernel() -> None:
    from numba import cuda, float32

    cuda.compile_ptx(sine, (float32[:],), cc=(7, 5))
    check.say("passed", "Numba compiles a kernel, with NVVM and libdevice")


def jit() -> None:
    if FOR_GPU:
        compile_kernel()
    elif not os.environ["IMGCTL_DEPENDENCY"]:
        try:
            compile_kernel()
        except Exception as error:
            check.say("warned", f"Numba compiles for the CPU only: {error}")


def gpu() -> None:
    if not FOR_GPU:
        return
    import numpy
    from numba import cuda, float32

    modulus, side = check.MODULUS, check.SIDE

    def fill_cell(left: Any, right: Any, result: Any) -> None:
        row, column = cuda.blockIdx.x, cuda.threadIdx.x
        for k in range(side):
            result[row, column] += float32(left[row, k]) * float32(right[k, column])

    def product(left: Any, right: Any, name: str) -> Any:
        given = [cuda.to_device(numpy.array(each, name)) for each in (left, right)]
        result = cuda.to_device(numpy.zeros((side, side), "float32"))
        cuda.jit(fill_cell)[side, side](*given, result)
        return result.copy_to_host()

    def square(terms: Any) -> None:
        terms[cuda.threadIdx.x] = terms[cuda.threadIdx.x] * terms[cuda.threadIdx.x] % modulus

    terms = cuda.to_device(numpy.arange(check.TERMS, dtype="int64") + check.nonce())
    cuda.jit(square)[1, check.TERMS](terms)
    check.prove("numba", terms.copy_to_host(), check.multiply(product, with_bfloat16=False))


check.main(build=build, jit=jit, gpu=gpu)
