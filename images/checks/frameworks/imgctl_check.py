"""What the frameworks' checks share. They run in the image's own Python, from 3.6 on.

The probe runs `check_<package>.py STAGE` where that package is installed. The stages are `build`
(what it was built for, against what it will load), `jit` (what it needs to compile at run time) and
`gpu`. A script that does not reach its end has failed."""

import ctypes
import glob
import importlib.util
import os
import re
import subprocess
import sys
from typing import Any, Callable, Dict, Iterable, List, Optional, Tuple

PROBE = os.path.join(os.path.dirname(__file__), "..", "..", "imgprobe")
HOST_ERRORS = r"out.of.memory|RESOURCE_EXHAUSTED|ALLOC_FAILED|busy or unavailable|\bECC\b"
TERMS, MODULUS = 256, 65521
SIDE = 64

Version = Tuple[int, ...]


def say(*fields: object) -> None:
    text = "\037".join(" ".join(str(field).split()) for field in fields) + "\036"
    # Before Python 3.7.6, the mode "a" fails on a pipe.
    with os.fdopen(os.open(os.environ["IMGCTL_REPORT"], os.O_WRONLY | os.O_APPEND), "wb") as report:
        report.write(text.encode(errors="replace"))


def main(**stages: Callable[[], None]) -> None:
    stage = sys.argv[1]
    try:
        stages.get(stage, lambda: None)()
    except Exception as error:
        text = f"{type(error).__name__}: {error}"
        if stage == "gpu" and re.search(HOST_ERRORS, text, re.I):
            say("host", text)
        say("error", text[:600])
        raise
    say("ended", stage)
    sys.stdout.flush()
    os._exit(0)  # Frameworks are slow to unload, and some crash when they do.


def folder(package: str) -> str:
    spec = importlib.util.find_spec(package)
    return next(iter(spec.submodule_search_locations or []), "") if spec else ""


def read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def search(path: str, pattern: str) -> str:
    match = re.search(pattern, read(path), re.M)
    return match.group(1) if match else ""


def matching(place: str, pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(place), pattern)))


def distributions(package: str, pattern: str) -> List[str]:
    """The .dist-info folders beside a package whose distributions' names match."""
    return matching(os.path.dirname(folder(package)), pattern + "-*.dist-info")


def title(distribution: str) -> str:
    return os.path.basename(distribution)[: -len(".dist-info")].replace("-", " ").replace("_", "-")


def numbers(text: object) -> Version:
    return tuple(int(part) for part in re.findall(r"\d+", str(text)))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def declared(among: Iterable[str], library: str) -> Version:
    """The oldest release of one of NVIDIA's wheels that these distributions accept."""
    pattern = rf"^Requires-Dist: *nvidia-{library}(?:-cu\d+)? *\(?(?:<[\d.]+,)?[>=~]=([\d.]+)"
    return max((numbers(search(each + "/METADATA", pattern)) for each in among), default=())


def mapped(stem: str) -> Optional[str]:
    """The path of a library that this process has loaded."""
    return search("/proc/self/maps", rf" (/.*/lib{stem}(?:-\w+)?\.so[.\d]*)$") or None


def find_library(name: str, opener: str = "") -> Optional[str]:
    """The file that `opener` gets when it opens a library by name."""
    loaded = mapped(name[len("lib") : name.index(".so")])
    if loaded and os.path.basename(loaded).startswith(name):
        return loaded
    for asker in (opener, os.path.realpath(sys.executable)):
        done = subprocess.run([PROBE, "find", name, asker], stdout=subprocess.PIPE)
        if done.returncode == 0:
            return os.path.normpath(os.fsdecode(done.stdout).rstrip("\n"))
    return None


def cuda_version(path: str) -> Version:
    number = ctypes.c_int()
    if ctypes.CDLL(path).cudaRuntimeGetVersion(ctypes.byref(number)) != 0:
        return numbers(os.path.realpath(path).rpartition(".so")[2])[:2]  # CUDA 11 wants a driver.
    return (number.value // 1000, number.value % 1000 // 10)


def cudnn_version(path: str) -> Version:
    parts = [ctypes.c_int() for _ in range(3)]
    for index, part in enumerate(parts):
        ctypes.CDLL(path).cudnnGetProperty(index, ctypes.byref(part))
    return tuple(part.value for part in parts)


def nccl_version(path: str) -> Version:
    number = ctypes.c_int()
    ctypes.CDLL(path).ncclGetVersion(ctypes.byref(number))
    scale = 10000 if number.value >= 10000 else 1000
    return (number.value // scale, number.value % scale // 100, number.value % 100)


VERSIONS: Dict[str, Callable[[str], Version]] = {
    "CUDA": cuda_version,
    "cuDNN": cudnn_version,
    "NCCL": nccl_version,
}


def need_at_least(framework: str, what: str, needed: Version, path: Optional[str]) -> None:
    """Patch releases add nothing that a build can come to need."""
    if not path or not needed:
        return
    found = VERSIONS[what](path)
    length = min(len(found), len(needed), 2)
    if found[:length] < needed[:length]:
        say(
            "failed",
            f"{framework} was built for {what} {dotted(needed[:2])}, and will load {dotted(found)}",
            path,
            "a version error, or an undefined symbol, at its first use of " + what,
            f"install {what} {dotted(needed[:2])} or newer, or an older {framework}",
        )


def need_libraries(framework: str, names: Iterable[str], opener: str) -> None:
    """Libraries that it opens by name, and without which it quietly uses the CPU."""
    for name in names:
        if not find_library(name, opener):
            say(
                "failed",
                f"{framework} opens {name}, which the loader does not find",
                opener,
                framework + " finds no GPU, or fails at first use",
                "install it, or the package's extra that brings CUDA's libraries",
            )


def math_libraries(cuda: int) -> List[str]:
    """What XLA and TensorFlow open. Three of these are not numbered as CUDA is."""
    versions = {
        "cudart": "11.0" if cuda == 11 else cuda,
        "cublas": cuda,
        "cublasLt": cuda,
        "cufft": cuda - 1,
        "cusolver": max(cuda - 1, 11),
        "cusparse": min(cuda, 12),
    }
    return [f"lib{stem}.so.{version}" for stem, version in versions.items()]


def displaced(framework: str, cpu: List[str], gpu: List[str]) -> None:
    say(
        "failed",
        "{} has written over {}, so {} is a CPU-only build".format(
            title(cpu[0]) if cpu else "a CPU build", title(gpu[0]), framework
        ),
        folder(framework),
        "no error: the work runs on the CPU",
        "uninstall both, and install only " + title(gpu[0]).split()[0],
    )


def nonce() -> int:
    return int(os.environ["NONCE"])


def matrix(step: int) -> List[List[float]]:
    """From -2 to 2, so that every sum in a product is exact in each of the types."""
    return [[(i * step + j * (i % 7 + j)) % 5 - 2.0 for j in range(SIDE)] for i in range(SIDE)]


def multiply(product: Callable[[Any, Any, str], Any], with_bfloat16: bool = True) -> str:
    """Has `product` multiply two lists of rows in each type that the GPU has. Says which."""
    left, right = matrix(2), matrix(3)
    expected = [[sum(a * b for a, b in zip(row, column)) for column in zip(*right)] for row in left]
    arch = int(os.environ["IMGCTL_GPU_ARCH"])
    types = ["float32"] + ["float16"] * (arch >= 53) + ["bfloat16"] * (arch >= 80 and with_bfloat16)
    for name in types:
        if product(left, right, name).tolist() != expected:
            raise ArithmeticError(f"a product of matrices in {name} differs from the CPU's")
    return "products in " + ", ".join(types)


def prove(framework: str, terms: Iterable[int], *done: str) -> None:
    """Takes what a GPU made of (nonce + i) ** 2 % MODULUS for each i below TERMS."""
    found = [int(term) for term in terms]
    if found != [(nonce() + i) ** 2 % MODULUS for i in range(TERMS)]:
        raise ArithmeticError("the GPU gives other numbers than the CPU")
    say("fact", "proof", sum(found))
    say("passed", f"{framework} agrees with the CPU ({'; '.join(done)})")
