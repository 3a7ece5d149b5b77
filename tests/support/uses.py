"""What users do with each framework, as far as that goes without a GPU: the truth for the corpus.

Run inside an image as `python uses.py FRAMEWORK... [LIBRARY...]`. Where a framework would open a library at its
first use of a GPU, this opens it. The last line printed lists the libraries that were loaded."""

import ctypes
import glob
import importlib
import json
import os
import subprocess
import sys
import sysconfig

SITE = sysconfig.get_paths()["purelib"]
FOLDERS = [f"{SITE}/nvidia/*/lib", f"{sys.prefix}/lib"]
MATHS = ["cublasLt", "cublas", "cufft", "cusparse", "cusolver"]
CUDNN_PARTS = {
    "9": "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled",
    "8": "ops_infer ops_train cnn_infer cnn_train adv_infer adv_train",
}


def load(*stems):
    for stem in stems:
        paths = [path for folder in FOLDERS for path in glob.glob(f"{folder}/lib{stem}.so.*")]
        library = ctypes.CDLL(min(paths, key=len))
    return library


def modules(package, names):
    for name in names.split():
        importlib.import_module(f"{package}.{name}")


def cudnn():
    ctypes.CDLL("/opt/driver-stub")  # Newer releases link the driver.
    version = load("cudnn").cudnnGetVersion()
    for part in CUDNN_PARTS[str(version)[0]].split():
        library = load(f"cudnn_{part}")
        check = getattr(library, f"cudnn{part.title().replace('_', '')}VersionCheck", lambda: 0)
        assert check() == 0 and getattr(library, "cudnnGetVersion", lambda: version)() == version
    if version >= 90000:
        nvrtc()  # Its fused kernels are compiled at run time.
    for path in glob.glob(f"{SITE}/nvidia_cudnn*/RECORD"):
        for line in open(path):
            if ".so" in line:
                ctypes.CDLL(f"{SITE}/{line.split(',')[0]}")


def nvrtc():
    library, program = load("nvrtc-builtins", "nvrtc"), ctypes.c_void_p()
    source = b"__global__ void k(float *x) { *x = sinf(*x); }"
    assert library.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None) == 0
    assert library.nvrtcCompileProgram(program, 0, None) == 0


def torch():
    import torch
    import torchvision
    import triton.language

    assert torch.version.cuda and torch.backends.cudnn.version() and triton.language
    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2]])
    assert torchvision.ops.nms(boxes, torch.tensor([1.0, 0.5]), 0.5).numpy().tolist() == [0]
    torchvision.io.decode_png(torchvision.io.encode_png(torch.zeros(1, 2, 2, dtype=torch.uint8)))
    for folder in (f"{SITE}/torch/lib", f"{sys.prefix}/lib"):
        if os.path.exists(f"{folder}/libtorch_cuda.so"):
            ctypes.CDLL(f"{folder}/libtorch_cuda_linalg.so")
    cudnn()


def torchaudio():
    import torch
    import torchaudio

    torchaudio.functional.lfilter(torch.ones(1, 8), torch.ones(2), torch.ones(2))


def jax():
    import jax

    assert jax.jit(jax.numpy.linalg.det)(jax.numpy.eye(2)) == 1
    (plugin,) = glob.glob(f"{SITE}/jax_cuda*_plugin")
    load("cudart", *MATHS, "cupti", "nccl")
    modules(os.path.basename(plugin), "_versions _linalg _prng _rnn _solver _sparse _triton")
    (back_end,) = glob.glob(f"{SITE}/jax_plugins/*/xla_cuda_plugin.so")
    ctypes.CDLL(back_end)
    cudnn()


def tensorflow():
    import tensorflow as tf

    assert tf.test.is_built_with_cuda()
    assert tf.keras.layers.Conv2D(1, 2)(tf.ones((1, 3, 3, 1))).numpy().size == 4
    load("cudart", *MATHS, "curand", "nccl")
    cudnn()


def cupy():
    load(*MATHS, "curand")
    modules("cupy", "fft cuda.cufft random._generator_api linalg")
    modules("cupy_backends.cuda.libs", "cublas curand cusolver cusparse nvrtc")
    nvrtc()


def numba():
    from numba import cuda, float32, njit

    assert njit(lambda x: x + 1)(1) == 2
    assert ".entry" in cuda.compile_ptx(lambda x: None, (float32[:],), cc=(7, 5))[0]
    load("cudart")


def onnxruntime():
    """Its provider links the driver, so the loader is only asked what that would get."""
    import onnxruntime

    assert "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    load("cudart", "cublasLt", "cublas", "curand", "cufft")
    cudnn()
    home = f"{SITE}/onnxruntime/capi/libonnxruntime_providers"
    ctypes.CDLL(f"{home}_shared.so")
    path = ":".join(folder for pattern in FOLDERS for folder in glob.glob(pattern))
    found = subprocess.check_output(["ldd", f"{home}_cuda.so"], env={"LD_LIBRARY_PATH": path})
    assert found.count(b"not found") == found.count(b"libcuda.so.1 => not found")


def cudf():
    import pylibcudf  # noqa: F401


def vllm():
    import vllm  # noqa: F401


for word in sys.argv[1:]:
    if word.startswith("/"):
        ctypes.CDLL(word, os.RTLD_LAZY)
    else:
        globals()[word]()
mapped = {line.split()[-1] for line in open("/proc/self/maps")}
print(json.dumps(sorted(mapped)), flush=True)
os._exit(0)
