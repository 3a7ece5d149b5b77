import os
from typing import Any, List

import imgctl_check as check
import imgctl_jit

HOME = check.folder("tensorflow")
BUILD_INFO = HOME + "/python/platform/build_info.py"
OPENER = HOME + "/libtensorflow_framework.so.2"


def wheels() -> List[str]:
    return check.distributions("tensorflow", "tensorflow") + check.distributions(
        "tensorflow", "tensorflow_gpu"
    )


def stated(key: str) -> str:
    return check.search(BUILD_INFO, rf"'{key}'[,:] *'?([\w.]+)")


def needed(key: str, wheel: str) -> check.Version:
    """Newer builds state no versions, but the extra that brings NVIDIA's wheels does."""
    return max(check.numbers(stated(key)), check.declared(wheels(), wheel))


def is_cuda_build() -> bool:
    return stated("is_cuda_build") == "True" or bool(stated("cuda_version"))


def libraries() -> List[str]:
    cuda, cudnn = needed("cuda_version", "cuda-runtime"), needed("cudnn_version", "cudnn")
    names = check.math_libraries(cuda[0]) if cuda and cuda[0] >= 11 else []
    return names + [f"libcudnn.so.{cudnn[0]}"] if names and cudnn else names


def uses_cuda() -> bool:
    """The usual wheel is built for CUDA, and is just as usual where there is none."""
    names = libraries()
    return is_cuda_build() and (not names or bool(check.find_library(names[0], OPENER)))


def build() -> None:
    import tensorflow  # noqa: F401

    cuda = needed("cuda_version", "cuda-runtime")
    cpu_wheels = check.distributions("tensorflow", "tensorflow_cpu")
    if not is_cuda_build() and cpu_wheels and wheels():
        check.displaced("tensorflow", cpu_wheels, wheels())
    elif not is_cuda_build():
        check.say("built", "cpu", BUILD_INFO, "odd")
    elif not uses_cuda():
        why = f"was built for CUDA {check.dotted(cuda[:2])}, and finds no {libraries()[0]}"
        check.say("built", "cpu", BUILD_INFO, "odd", why)
    else:
        check.say("built", check.dotted(cuda[:2]), BUILD_INFO, "odd")
        check_libraries()


def check_libraries() -> None:
    names = libraries()
    check.need_libraries("tensorflow", names, OPENER)
    for what, version, name in [
        ("CUDA", needed("cuda_version", "cuda-runtime"), names[:1]),
        ("cuDNN", needed("cudnn_version", "cudnn"), [n for n in names if "cudnn" in n]),
        ("NCCL", check.declared(wheels(), "nccl"), ["libnccl.so.2"]),
    ]:
        for each in name:
            check.need_at_least("tensorflow", what, version, check.find_library(each, OPENER))


def jit() -> None:
    """From 2.16, Keras compiles with XLA unasked."""
    if not is_cuda_build():
        return
    import tensorflow

    if uses_cuda():
        release = check.numbers(getattr(tensorflow, "__version__", ""))
        imgctl_jit.check_xla("tensorflow", always_compiles=release >= (2, 16))


def gpu() -> None:
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    import tensorflow as tf

    if not uses_cuda():
        return

    def product(left: Any, right: Any, name: str) -> Any:
        a, b = (tf.cast(tf.constant(each), name) for each in (left, right))
        return tf.cast(tf.matmul(a, b), "float32").numpy()

    tf.config.set_soft_device_placement(False)
    with tf.device("/GPU:0"):
        products = check.multiply(product, check.numbers(tf.__version__) >= (2, 13))
        total = tf.reduce_sum(
            tf.nn.conv2d(tf.ones((1, 3, 3, 1)), tf.ones((2, 2, 1, 1)), 1, "VALID")
        )
        terms = tf.constant([check.nonce() + i for i in range(check.TERMS)], tf.float64)
        squares = (terms * terms).numpy()
    if float(total) != 16:
        raise ArithmeticError(f"a convolution gives {total} where 16 is right")
    check.prove("tensorflow", squares % check.MODULUS, "a convolution", products)


check.main(build=build, jit=jit, gpu=gpu)
