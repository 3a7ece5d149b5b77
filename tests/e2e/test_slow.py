"""Real toolchains, components and packages: minutes and gigabytes each."""

from pathlib import Path

import pytest

from support import corpus
from support.plant import check, statuses
from support.stack import (
    BUILD_SETTINGS,
    derive,
    docker,
    inside,
    make_bases,
)

pytestmark = pytest.mark.slow

# name: the base to make, and the rest of its entry
IMAGES = {
    "pytorch-linux-bullseye-cuda11.2-cudnn8-py3.8-gcc9": (["11.2", "8"], {}),
    "t-linux-bookworm-cuda12.1-cudnn8-py3.11-gcc14": (
        ["12.1", "8"],
        {"cudnn": "8.9.7.29", "nvcc_host": "gcc11", "with": ["nccl"]},
    ),
    # The system's libstdc++ is older than the one that conda-forge built these libraries with.
    "t-linux-bookworm-cuda12.4-gcc12-nccl-magma": (["12.4"], {}),
    "t-linux-bookworm-cuda13.0-cudnn9-clang16": (["13.0", "9"], {"cudnn": "9.12"}),
    "t-linux-bookworm-cuda12.6-cudnn9": ([], {"with": ["cuda"], "cupti": True}),
    "t-linux-bullseye-cuda11.2-magma-nccl": (["11.2"], {}),
    "t-linux-bookworm-py3.14t-gcc9": (
        [],
        {"with": ["protobuf", "db", "cmake", "ninja1.9.0", "sccache", "katex", "openmpi"]},
    ),
    "t-linux-bookworm-py3.12-clang18": ([], {"with": ["llvmdev9", "vulkan", "gradle"]}),
    "t-linux-bookworm-clang14-vision": ([], {}),
    "t-linux-bookworm-rocm5.2": ([], {}),
}


@pytest.mark.parametrize("name", IMAGES)
def test_a_real_toolchain_builds_and_passes(ws, name):
    versions, entry = IMAGES[name]
    ws.set(bases=make_bases(*versions), build=BUILD_SETTINGS, images=[{"name": name, **entry}])
    image = ws.one("build", name)
    assert image["verdict"] in ("passed", "passed-without-gpu")
    docker("rmi", "-f", image["id"])


def test_a_toolkit_in_a_conda_prefix_passes_only_if_plain_nvcc_works(ws):
    packages = "cuda-version=12.6 cuda-nvcc-impl cuda-cudart-dev cuda-cccl cudnn"
    image = derive(
        corpus.make_tools(),
        "RUN apt-get update && apt-get install -y --no-install-recommends g++",
        *corpus.conda("12.6", packages),
    )
    found = statuses(ws.json("test", image, "--gpu=off", "--only=toolkit", "--only=cudnn"))
    assert set(found.values()) == {"passed"}
    script = "echo '#include <cub/version.cuh>' >/a.cu; nvcc -c /a.cu 2>/dev/null; echo $?"
    works = inside(image, script) == "0"
    assert check(ws, image, "compile", 0 if works else 1)["status"] == (
        "passed" if works else "failed"
    )
    docker("rmi", image)


def test_a_base_of_nvidias_own_toolkit_passes_untouched(ws):
    toolkit = Path("/usr/local/cuda-13.0")
    if not toolkit.is_dir():
        pytest.skip(f"{toolkit} is not installed")
    bases = make_bases("13.0", place="own-toolkit", options=["--toolkit", toolkit])
    image = f"{bases['cuda']}:13.0.2-devel-debian12"
    result = ws.json("test", image, "--as", "t-linux-bookworm-cuda13.0-cudnn9", "--gpu=off")
    found = statuses(result)
    assert {found[id] for id in ("smoke", "cudnn", "toolkit", "libraries", "jit", "compile")} == {
        "passed"
    }
    docker("rmi", image)
