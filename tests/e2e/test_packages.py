"""Python's packages. One healthy image holds small stand-ins for all the awkward layouts of real
wheels, and each fault is planted in it. test_corpus.py has the real ones."""

from pathlib import Path

import pytest

from support.plant import assert_all_are_caught, assert_caught, check, plant, statuses
from support.stack import BUILD_SETTINGS, derive

PIP = "pip install -q --no-cache-dir --break-system-packages --cert /ca.crt"
PACKAGES = r"""
# Libraries beside a package, found by $ORIGIN; and an extension that needs the driver.
library $SITE/plain.libs/libmine.so.1
CODE=$(module ext) library $SITE/plain/ext.$EXT $SITE/plain.libs/libmine.so.1 -Wl,-rpath,'$ORIGIN/../plain.libs'
CODE=$(module ext) needing $SITE/driven/ext.$EXT libcuda.so.1
package plain 'from . import ext'
package driven 'from . import ext'

# torch, with an optional module whose library is no dependency, its Triton, and its own cuDNN.
package torch 'import ctypes' 'ctypes.CDLL(__path__[0] + "/lib/libc10.so", ctypes.RTLD_GLOBAL)'
CODE='namespace c10 { int version(long) { return 0; } }' library $SITE/torch/lib/libc10.so
CODE=$(module _nccl_ep) needing $SITE/torch/_nccl_ep.$EXT libnccl_ep.so.0 -lnccl
echo "cuda: Optional[str] = '13.0'" >$SITE/torch/version.py
record torch-2.16.0 torch triton==3.6.0 nvidia-cudnn-cu13==9.15.0
package triton
record triton-3.6.0 triton
cudnn $SITE/nvidia/cudnn/lib 15
record nvidia_cudnn_cu13-9.15.0 nvidia/cudnn

# An extension that takes a C++ symbol from torch, which it does not link and its users import first.
package vision 'from . import ops'
CODE=$(module ops 'c10::version(1L)' 'namespace c10 { int version(long); }') library $SITE/vision/ops.$EXT

# A module for each FFmpeg, of which one is installed.
package audio
for release in 4 5; do CODE=$(module _ffmpeg$release) needing $SITE/audio/_ffmpeg$release.$EXT libavutil.so.5$release; done
CODE=$(module _ffmpeg6) library $SITE/audio/_ffmpeg6.$EXT

# An optional binding to one of NVIDIA's add-ons, beside the CUDA back end.
package arrays
CODE=$(module cutensor) needing $SITE/arrays/cutensor.$EXT libcutensor.so.2
CODE=$(module blas) library $SITE/arrays/blas.$EXT -L$CUDA/lib64 -lcublas

# A package that loads another wheel's library before any module needs it.
library $SITE/libframes/lib64/libframes.so
CODE=$(module table) library $SITE/frames/table.$EXT $SITE/libframes/lib64/libframes.so
package libframes 'import ctypes' 'def load(): ctypes.CDLL(__path__[0] + "/lib64/libframes.so")'
package frames 'import libframes' 'libframes.load()' 'from . import table'
record libframes-26.10 libframes

# A record of a folder that the wheel never had, from which a tool has moved its libraries.
library $SITE/codec.libs/libcuda_codec.so
record codec-2.0 codec.libs
echo 'Codec.libs/libcuda_codec.so,,100' >>$SITE/codec-2.0.dist-info/RECORD

# Another processor's files, in a folder named stubs.
package serving
needing $SITE/serving/stubs/libcuda.so.1 libgone.so
printf '\267' | dd of=$SITE/serving/stubs/libcuda.so.1 bs=1 seek=18 conv=notrunc status=none

# A plug-in that is no module. It links the driver, and finds cuRAND only once that is loaded.
library $SITE/nvidia/cu13/lib/libcurand.so.10
record nvidia_curand-10.4 nvidia/cu13
package onnxruntime 'def get_available_providers(): return ["CUDAExecutionProvider"]'
needing $SITE/onnxruntime/capi/libonnxruntime_providers_cuda.so libcuda.so.1 $SITE/nvidia/cu13/lib/libcurand.so.10
needing $SITE/onnxruntime/capi/libonnxruntime_providers_tensorrt.so libnvinfer.so.10 -L$CUDA/lib64 -lcublas
record onnxruntime_gpu-1.32.0 onnxruntime

# A package that imports without its only kernels, which link one of torch's libraries.
package ops
library $SITE/torch/lib/libtorch_cuda_cu.so
kernels $SITE/ops/_ext.$EXT 75 compute_75 -L$SITE/torch/lib -ltorch_cuda_cu

# auditwheel's copy of cuDNN's main library, which opens the rest by name.
library $SITE/translate.libs/libcudnn-74a4c495.so.9.1.0

# A module of the system's other Python, a package that `pip install -e` left in place, and Poetry's.
CODE=$(module apt_pkg) library $SITE/apt_pkg.cpython-310-x86_64-linux-gnu.so
CODE=$(module _C) library /src/detector/_C.$EXT
echo 'from . import _C' >/src/detector/__init__.py
printf '%s\n' "MAPPING: dict[str, str] = {'detector': '/src/detector'}" 'import sys, importlib.machinery as m' \
    'class Finder: find_spec = lambda name, *_: m.PathFinder.find_spec(name, ["/src"]) if name in MAPPING else None' \
    'sys.meta_path.append(Finder)' >$SITE/__editable___detector_1_0_finder.py
echo 'import __editable___detector_1_0_finder' >$SITE/__editable__.detector-1.0.pth
python3 -m venv --without-pip /root/.cache/pypoetry/virtualenvs/app
CODE=$(module poem) library /root/.cache/pypoetry/virtualenvs/app/lib/python3.11/site-packages/poem.$EXT
"""
NO_COMPILER = "rm /usr/bin/{gcc,cc,g++,c++}\n"

# name: the check that must fail, what it must say, the script that plants it, and Dockerfile lines
FAULTS = {
    "an undefined c++ symbol": (
        "libraries",
        "ops.* undefined symbol: _ZN3c107versionEl",
        "CODE='namespace c10 { int version(int) { return 0; } }' library $SITE/torch/lib/libc10.so",
    ),
    "an undefined symbol in an editable package": (
        "imports",
        "detector cannot be imported: .*undefined symbol",
        "CODE=$(module _C 'gone()' 'int gone();') library /src/detector/_C.$EXT",
    ),
    "a module cut short in poetry's environment": (
        "imports",
        "poem cannot be imported",
        "truncate -s 2000 /root/.cache/pypoetry/*/*/lib/*/*/poem.$EXT",
    ),
    "kernels for an older torch": (
        "libraries",
        "_ext.* needs libtorch_cuda_cu.so",
        "rm $SITE/torch/lib/libtorch_cuda_cu.so; record torch-2.16.0 torch",
    ),
    "an import that crashes": (
        "imports",
        "plain cannot be imported: it crashed",
        "CODE=$(module ext '__builtin_trap()') library $SITE/plain/ext.$EXT",
    ),
    "an import that raises": (
        "imports",
        "operator vision::nms does not exist",
        "package vision 'raise RuntimeError(\"operator vision::nms does not exist\")'",
    ),
    "an old cudart": (
        "libraries",
        "blas.* needs libcudart.so.10.2",
        "needing $SITE/arrays/blas.$EXT libcudart.so.10.2",
    ),
    "a runpath that misses": ("libraries", "needs libmine.so.1", "mv $SITE/plain.libs /opt"),
    "a symbol version": (
        "libraries",
        "version `(GLIBCXX|CXXABI)_.*' not found",
        "old_libstdcxx; CODE='std::string f() { return std::string(40, 65); }' library $SITE/plain/ext.$EXT -Wl,-rpath,/old -include string",
    ),
    "a stub in the rpath": (
        "libraries",
        "would load a stub",
        "library /opt/stubs/libcuda.so.1; library $SITE/driven/ext.$EXT /opt/stubs/libcuda.so.1 -Wl,-rpath,/opt/stubs",
    ),
    "another wheel's library gone": (
        "libraries",
        "libframes.so",
        "rm $SITE/libframes/lib64/libframes.so",
    ),
    "a plug-in's curand gone": (
        "libraries",
        "libcurand.so.10",
        "rm -r $SITE/nvidia/cu13 $SITE/nvidia_curand*",
    ),
    "a plug-in cut short": (
        "libraries",
        "providers_cuda.so is cut short",
        "truncate -s 2000 $SITE/onnxruntime/capi/libonnxruntime_providers_cuda.so",
    ),
    "a wheel's cudnn lacks an engine": (
        "cudnn-wheel",
        "libcudnn_heuristic.so.9",
        "rm $SITE/nvidia/cudnn/lib/*heuristic*",
    ),
    "a wheel's cudnn behind the system's": (
        "cudnn-wheel",
        "LD_LIBRARY_PATH puts first",
        "",
        "ENV LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu",
    ),
    "only cudnn's main library, in a wheel": (
        "cudnn-wheel",
        "only the main library of cuDNN 9.1.0, and the image has no libcudnn_graph.so.9",
        "rm -r $SITE/nvidia/cudnn $LIB/libcudnn*",
    ),
    "one cudnn wheel over another": (
        "cudnn-wheel",
        "nvidia-cudnn-cu12 9.10.2 has written over the files of nvidia-cudnn-cu13 9.15.0, which torch",
        "cudnn $SITE/nvidia/cudnn/lib 10; record nvidia_cudnn_cu12-9.10.2 nvidia/cudnn",
    ),
    "the cpu wheel over the gpu one": (
        "framework",
        "onnxruntime 1.32.0 has written over onnxruntime-gpu",
        "package onnxruntime 'def get_available_providers(): return []'; record onnxruntime-1.32.0 onnxruntime",
    ),
    "a cpu torch": (
        "framework",
        "CPU-only",
        "echo 'cuda = None' >$SITE/torch/version.py; rm -r $SITE/onnxruntime*",
    ),
    "a cpu torch beside conda's cuda": (
        "framework",
        "CPU-only",
        """echo 'cuda = None' >$SITE/torch/version.py; rm -r $SITE/{onnxruntime*,nvidia*} /usr/local/cuda*
        mkdir /usr/conda-meta; library /usr/lib/libcublas.so.12""",
        "ENV CUDA_VERSION=",
    ),
    "torch for another cuda": (
        "framework",
        "built for CUDA 11.8",
        "sed -i s/13.0/11.8/ $SITE/torch/version.py",
    ),
    "torch for a newer cuda": (
        "framework",
        "built for CUDA 13.2, and will load 13.0",
        "sed -i s/13.0/13.2/ $SITE/torch/version.py",
    ),
    "triton without Python.h": (
        "jit",
        "Triton cannot build .*Python.h",
        "rm /usr/include/python3.11/Python.h",
    ),
    "triton without ptxas": ("jit", "Triton has no ptxas", "find -H $CUDA -name ptxas -delete"),
    "a triton that was asked for, without a compiler": (
        "jit",
        "Triton has no C compiler",
        NO_COMPILER + "record torch-2.16.0 torch",
    ),
}


@pytest.fixture(scope="session")
def packaged(healthy):
    return plant(healthy, PACKAGES, shared="packaged")


def test_awkward_layouts_and_their_optional_parts_pass(ws, packaged):
    only = ["imports", "libraries", "first-use", "cudnn-wheel", "framework", "jit"]
    result = ws.json("test", packaged, "--gpu=off", *(f"--only={each}" for each in only))
    assert statuses(result) == {**dict.fromkeys(only, "passed"), "cudnn-wheel": "warned"}
    found = {each["id"]: each for each in result["checks"]}
    assert "driven only with a GPU" in found["imports"]["detail"]


def test_a_fault_for_each_check_is_caught(ws, packaged):
    together = [
        "an import that raises",
        "an old cudart",
        "one cudnn wheel over another",
        "the cpu wheel over the gpu one",
        "triton without Python.h",
    ]
    assert_all_are_caught(ws, packaged, [FAULTS[each] for each in together])


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(ws, packaged, fault):
    only, said, *how = FAULTS[fault]
    assert_caught(ws, plant(packaged, *how), only, said)


@pytest.mark.thorough
def test_numpy_2_is_caught_under_an_extension_for_numpy_1(ws, packaged):
    authorities = {"ca.crt": Path(BUILD_SETTINGS["ca_file"]).read_bytes()}
    install = f"RUN {PIP} numpy==1.26.4 numexpr==2.8.4"
    sound = derive(packaged, "COPY ca.crt /", install, files=authorities)
    only = ["--only=imports", "--only=libraries"]
    assert statuses(ws.json("test", sound, "--gpu=off", *only))["imports"] == "passed"
    assert_caught(ws, plant(sound, f"{PIP} numpy==2.0.2"), "imports", "numexpr cannot be imported")


@pytest.mark.parametrize(
    "script",
    [
        "",
        "rm -r $SITE/triton-*; record pytorch_triton-3.6.0 triton; record torch-2.16.0 torch pytorch-triton",
        """record torch-2.16.0 torch; mkdir /usr/conda-meta
        echo '{"name": "torchtriton", "files": ["lib/python3/dist-packages/triton-3.6.0.dist-info/RECORD"]}' >/usr/conda-meta/torchtriton-3.1.0-0.json
        echo '{"depends": ["python", "torchtriton 3.1.0"]}' >/usr/conda-meta/pytorch-2.5-0.json""",
    ],
    ids=["wheel", "nightly", "conda"],
)
@pytest.mark.thorough
def test_a_triton_that_only_came_with_torch_may_lack_a_compiler(ws, packaged, script):
    assert check(ws, plant(packaged, NO_COMPILER + script), "jit", 0)["status"] == "warned"


@pytest.mark.thorough
def test_kernels_that_only_came_with_a_dependency_need_not_suit_the_fleet(ws, healthy):
    image = plant(
        healthy,
        """package links; kernels $SITE/links/libhopper.so 90 sm_90; record links-1.0 links
        package infer; package extra; record infer_python-1.0 infer links
        echo extra/__init__.py,, >>$SITE/infer_python-1.0.dist-info/RECORD""",
    )
    ws.set(fleet=[{"name": "a100", "arch": "sm_80"}])
    assert check(ws, image, "kernels", 0)["status"] == "warned"
    loading = plant(
        image, """package infer 'import ctypes' "ctypes.CDLL('$SITE/links/libhopper.so')" """
    )
    assert_caught(ws, loading, "kernels", "libhopper.so has code for sm_90 only")


@pytest.mark.thorough
def test_an_import_that_hangs_fails_at_its_time_limit(ws, healthy):
    image = plant(
        healthy, "library $SITE/slow/libslow.so; package slow 'import time; time.sleep(3000)'"
    )
    ws.write("images/checks/checks.tsv", "id\tneeds\tseconds\nimports\tany\t2\n")
    assert_caught(ws, image, "imports", "slow cannot be imported: .*time limit of 2s")


@pytest.mark.thorough
def test_an_image_whose_only_cuda_is_a_wheels_needs_a_gpu(ws, healthy):
    image = plant(
        healthy,
        "mkdir $SITE/cuda; mv $CUDA/lib64/libcudart.so.13.* $SITE/cuda; rm -r /usr/local/cuda* $LIB/lib{cudnn,nccl}*",
    )
    for name in ([], ["--as", "t-linux-bookworm-py3.11"]):
        assert ws.json("test", image, "--gpu=off", *name)["verdict"] == "passed-without-gpu"
    ws.set(gpu_attach="request")
    assert "a GPU is required" in ws.json("test", image, "--gpu=required", status=3)["error"]
    ws.set(defaults={"waive": {"gpu-runtime": "it only ever uses the CPU"}})
    assert ws.json("test", image, "--gpu=required", *name)["verdict"] == "passed"
