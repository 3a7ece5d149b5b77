from typing import Any

import imgctl_check as check

CUDA = "CUDAExecutionProvider"


def field(number: int, value: Any) -> bytes:
    """One field of a protocol buffer: a small number, or under 128 bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + bytes(value)


def square_model() -> bytes:
    """y = x * x over doubles, in ONNX's format, since the package that writes it may be absent."""
    doubles = field(2, field(1, field(1, 11)))
    node = field(1, b"x") + field(1, b"x") + field(2, b"y") + field(4, b"Mul")
    graph = field(1, node) + field(2, b"square")
    graph += field(11, field(1, b"x") + doubles) + field(12, field(1, b"y") + doubles)
    return field(1, 7) + field(7, graph) + field(8, field(2, 13))


def load() -> Any:
    """Gives the package if it offers CUDA, once it has loaded what NVIDIA's wheels bring."""
    import onnxruntime

    if CUDA not in getattr(onnxruntime, "get_available_providers", lambda: [CUDA])():
        return None
    getattr(onnxruntime, "preload_dlls", lambda: None)()
    return onnxruntime


def build() -> None:
    home = check.folder("onnxruntime")
    wheels = check.distributions("onnxruntime", "onnxruntime_gpu")
    if not load():
        if wheels:
            check.displaced(
                "onnxruntime", check.distributions("onnxruntime", "onnxruntime"), wheels
            )
        else:
            check.say("built", "cpu", home, "usual")
        return
    info = home + "/capi/build_and_package_info.py"
    cuda = check.search(info, r"^cuda_version *= *['\"]([0-9.]+)")
    check.say("built", cuda, info, "odd")
    if cuda:
        needed = check.declared(wheels, "cuda-runtime") or check.numbers(cuda)[:1]
        runtime = check.find_library("libcudart.so." + cuda.split(".")[0])
        check.need_at_least("onnxruntime", "CUDA", needed, runtime)
    check.need_at_least(
        "onnxruntime", "cuDNN", check.declared(wheels, "cudnn"), check.mapped("cudnn")
    )


def gpu() -> None:
    onnxruntime = load()
    if not onnxruntime:
        return
    import numpy

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = onnxruntime.InferenceSession(square_model(), options, providers=[CUDA])
    if CUDA not in session.get_providers():
        raise RuntimeError("its CUDA provider does not start, so it would use the CPU")
    (squares,) = session.run(
        None, {"x": numpy.arange(check.TERMS, dtype="float64") + check.nonce()}
    )
    check.prove("onnxruntime", squares % check.MODULUS)


check.main(build=build, gpu=gpu)
