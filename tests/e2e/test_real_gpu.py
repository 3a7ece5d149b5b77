"""Every GPU check, on a real NVIDIA GPU with a driver for CUDA 13."""

from pathlib import Path

import pytest

from support import corpus
from support.plant import plant, statuses
from support.stack import derive, docker

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="this machine has no GPU"),
]


def passed_on_gpu(ws, image):
    result = ws.json("test", image, "--gpu=required")
    print(result["gpu"])
    assert result["verdict"] == "passed"
    return {id for id, status in statuses(result).items() if status == "passed"}


def test_what_nvcc_builds_runs(ws, cuda_base):
    assert passed_on_gpu(ws, cuda_base) >= {"gpu-kernel", "gpu-ptx", "gpu-cudnn", "gpu-cublas"}


def test_an_image_with_no_compiler_does_gpu_work(ws, cuda_base):
    assert "gpu-runtime" in passed_on_gpu(ws, plant(cuda_base, "rm -r $CUDA/{bin,nvvm}"))


def test_a_cudnn_without_its_engines_fails_on_the_gpu(ws, cuda_base):
    image = plant(cuda_base, "rm $LIB/libcudnn_engines*")
    assert statuses(ws.json("test", image, "--gpu=required", status=1))["gpu-cudnn"] == "failed"


@pytest.mark.parametrize("name", [name for name in corpus.CORPUS if name.startswith("wheel")])
def test_a_framework_computes_on_the_gpu(ws, name):
    image = derive(corpus.make_tools(), *corpus.CORPUS[name].lines)
    try:
        passed = passed_on_gpu(ws, image)
        assert passed >= {"gpu-runtime", "gpu-imports", "gpu-framework"}
        assert "torch" not in name or passed >= {"gpu-cublas", "gpu-nccl"}
    finally:
        docker("rmi", image)
