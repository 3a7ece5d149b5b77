import importlib
import os
from typing import Any, List

import imgctl_check as check
import imgctl_jit


def plugins() -> List[str]:
    return check.matching(os.path.dirname(check.folder("jax")), "jax_cuda[0-9]*_plugin")


def in_jaxlib() -> str:
    """Before 0.4.26, jaxlib itself was built for a CUDA, which its version names."""
    found = check.distributions("jax", "jaxlib")
    return check.search(found[0] + "/METADATA", r"^Version: .*\+cuda(\d+)") if found else ""


def compare_releases(plugin: str) -> None:
    ours = check.distributions("jax", "jaxlib")
    for theirs in check.distributions("jax", plugin) + check.distributions(
        "jax", plugin[: -len("plugin")] + "pjrt"
    ):
        if (
            ours
            and check.numbers(check.title(theirs).split()[1])[:3]
            != check.numbers(check.title(ours[0]))[:3]
        ):
            check.say(
                "failed",
                f"{check.title(theirs)} does not go with {check.title(ours[0])}",
                theirs,
                "JAX leaves its CUDA plug-in out, and uses the CPU",
                "install them together, as jax[cuda12] or jax[cuda13]",
            )


def check_plugin(plugin: str, cuda: int) -> None:
    compare_releases(plugin)
    backend = importlib.import_module(f"jax_plugins.xla_cuda{cuda}")
    getattr(backend, "_load_nvidia_libraries", lambda: None)()
    opener = os.path.join(check.folder(backend.__name__), "xla_cuda_plugin.so")
    versions = importlib.import_module(plugin + "._versions")
    built = versions.cudnn_build_version()
    cudnn = (
        (built // 10000, built % 10000 // 100)
        if built >= 90000
        else (built // 1000, built % 1000 // 100)
    )
    cudnn_name = f"libcudnn.so.{cudnn[0]}"
    names = check.math_libraries(cuda)
    check.need_libraries("jax", names + [cudnn_name], opener)
    wheel = check.distributions("jax", plugin)
    check.need_at_least("jax", "cuDNN", cudnn, check.find_library(cudnn_name, opener))
    check.need_at_least(
        "jax", "CUDA", check.declared(wheel, "cuda-runtime"), check.find_library(names[0], opener)
    )
    check.need_at_least(
        "jax", "NCCL", check.declared(wheel, "nccl"), check.find_library("libnccl.so.2", opener)
    )


def build() -> None:
    importlib.import_module("jax")
    if not plugins():
        usual = "usual" if os.environ["IMGCTL_DEPENDENCY"] else "odd"
        check.say("built", in_jaxlib() or "cpu", check.folder("jax"), usual)
        return
    plugin = os.path.basename(plugins()[-1])
    (cuda,) = check.numbers(plugin)
    check.say("built", cuda, plugins()[-1], "odd")
    check_plugin(plugin, cuda)


def jit() -> None:
    if plugins() or in_jaxlib():
        imgctl_jit.check_xla("jax")


def gpu() -> None:
    if not plugins() and not in_jaxlib():
        return
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import numpy

    def upload(numbers: Any, name: str) -> Any:
        return jax.device_put(numpy.array(numbers), jax.devices("gpu")[0]).astype(name)

    def product(left: Any, right: Any, name: str) -> Any:
        return (upload(left, name) @ upload(right, name)).astype("float32")

    data, weights = (upload(numpy.ones((1, 2, side, side)), "float32") for side in (3, 2))
    if jax.lax.conv(data, weights, (1, 1), "VALID").sum() != 32:
        raise ArithmeticError("a convolution gives other numbers on the GPU than on the CPU")
    products = check.multiply(product)
    terms = upload(numpy.arange(check.TERMS) + check.nonce(), "uint32")
    squares = jax.jit(lambda x: x * x % check.MODULUS)(terms)
    check.prove("jax", squares.tolist(), "a convolution", products)


check.main(build=build, jit=jit, gpu=gpu)
