"""CuPy is built to run on every release of its CUDA's major version."""

from typing import Any

import imgctl_check as check

SOURCE = '#include <cupy/carray.cuh>\nextern "C" __global__ void k(float *x) { *x = 1; }'


def build() -> None:
    import cupy

    wheels = check.distributions("cupy", "cupy_cuda[0-9]*")
    if wheels:
        cuda = str(check.numbers(check.title(wheels[0]))[0])[:2]
    else:
        cuda = str(cupy.cuda.driver.get_build_version() // 1000)
    check.say("built", cuda, check.folder("cupy"), "odd")


def jit() -> None:
    """Nearly every operation compiles a kernel, with CUDA's headers."""
    from cupy._core import core
    from cupy.cuda import compiler, nvrtc

    assemble = getattr(core, "assemble_cupy_compiler_options", None)
    options = assemble(()) if assemble else ("-I" + check.folder("cupy") + "/_core/include",)
    options += getattr(compiler, "_get_extra_include_dir_opts", tuple)()
    for step in ("add_cupy_include_dirs", "add_runtime_include_dirs"):  # From CuPy 14.3.
        options = getattr(core, step, tuple)(options)
    source = SOURCE if assemble else 'extern "C" __global__ void k() {}'
    # CuPy's own way to this asks for a device first.
    program = nvrtc.createProgram(source, "k.cu", (), ())
    try:
        nvrtc.compileProgram(program, options + ("-arch=compute_75", "-default-device"))
    except nvrtc.NVRTCError as error:
        raise RuntimeError(nvrtc.getProgramLog(program)) from error
    check.say("passed", "CuPy compiles a kernel")


def gpu() -> None:
    import cupy

    def product(left: Any, right: Any, name: str) -> Any:
        return cupy.array(left, dtype=name) @ cupy.array(right, dtype=name)

    products = check.multiply(product, with_bfloat16=False)
    terms = cupy.arange(check.TERMS, dtype="int64") + check.nonce()
    check.prove("cupy", (terms * terms % check.MODULUS).tolist(), products)


check.main(build=build, jit=jit, gpu=gpu)
