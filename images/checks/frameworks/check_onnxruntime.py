from typing import Any

import imgctl_check as check

CUDA = "CUDAExecutionProvider"
TYPES = {"float32": 1, "float16": 10, "float64": 11, "bfloat16": 16}


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: Any) -> bytes:
    """One field of a protocol buffer: a number, or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + bytes(value)


def node(operator: bytes, inputs: bytes, output: bytes, more: bytes = b"") -> bytes:
    """Each value is named by one letter."""
    named = b"".join(field(1, bytes([letter])) for letter in inputs)
    return field(1, named + field(2, output) + field(4, operator) + more)


def cast(given: bytes, output: bytes, name: str) -> bytes:
    to_type = field(1, b"to") + field(3, TYPES[name]) + field(20, 2)
    return node(b"Cast", given, output, field(5, to_type))


def model(nodes: bytes, name: str) -> bytes:
    """From a and b to y, in ONNX's format, since the package that writes it may be absent."""
    of_type = field(2, field(1, field(1, TYPES[name])))
    graph = nodes + field(2, b"check") + field(12, field(1, b"y") + of_type)
    graph += b"".join(field(11, field(1, each) + of_type) for each in (b"a", b"b"))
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

    def run(nodes: bytes, a: Any, b: Any, name: str = "float32") -> Any:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        session = onnxruntime.InferenceSession(model(nodes, name), options, providers=[CUDA])
        if CUDA not in session.get_providers():
            raise RuntimeError("its CUDA provider does not start, so it would use the CPU")
        return session.run(None, {"a": numpy.array(a, name), "b": numpy.array(b, name)})[0]

    def product(left: Any, right: Any, name: str) -> Any:
        nodes = cast(b"a", b"c", name) + cast(b"b", b"d", name) + node(b"MatMul", b"cd", b"e")
        return run(nodes + cast(b"e", b"y", "float32"), left, right)

    terms = numpy.arange(check.TERMS) + check.nonce()
    squares = run(node(b"Mul", b"ab", b"y"), terms, terms, "float64")
    data, weights = numpy.ones((1, 2, 3, 3)), numpy.ones((1, 2, 2, 2))
    if run(node(b"Conv", b"ab", b"y"), data, weights).sum() != 32:
        raise ArithmeticError("a convolution gives other numbers on the GPU than on the CPU")
    products = check.multiply(product, check.numbers(onnxruntime.__version__) >= (1, 12))
    check.prove("onnxruntime", squares % check.MODULUS, "a convolution", products)


check.main(build=build, gpu=gpu)
