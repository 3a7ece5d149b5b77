"""Images with only a part of CUDA, NVIDIA's libraries, and the distribution's Python."""

import json
import re
from pathlib import Path

import pytest

from support.plant import statuses
from support.servers import Index
from support.stack import BUILD_SETTINGS, REGISTRY, ROOT, derive, inside, make_bases, sh, unique

slow, thorough = pytest.mark.slow, pytest.mark.thorough


@pytest.fixture
def real(ws, bases):
    ws.set(registry=f"{REGISTRY}/{unique()}", build=BUILD_SETTINGS, bases=bases, gpu="off")
    return ws


def details(image):
    return {check["id"]: check["detail"] for check in image["checks"]}


def test_a_flavour_chooses_nvidias_tag_and_is_locked_apart(ws, repo):
    cuda = repo("cuda")
    for tag in ["12.4.1-devel", "12.4.1-runtime", "12.4.0-base", "12.4.0-cudnn-runtime"]:
        cuda.image(f"{tag}-ubuntu22.04", env=["NV_CUDNN_VERSION=9.1.0.70"] * ("cudnn" in tag))
    tags = {
        "t-linux-jammy-cuda12.4": "12.4.1-devel",
        "t-linux-jammy-cuda12.4-runtime": "12.4.1-runtime",
        "t-linux-jammy-cuda12.4-base": "12.4.0-base",
        "t-linux-jammy-cuda12.4-cudnn9-runtime": "12.4.0-cudnn-runtime",
    }
    ws.set(bases={"cuda": cuda.name}, images=list(tags))
    assert ws.by_name("ref", "lock") == {n: f"{cuda}:{t}-ubuntu22.04" for n, t in tags.items()}
    assert "no base tag" in ws.run("resolve", "t-linux-jammy-cuda12.6-base", status=2).stderr


def test_an_image_is_held_to_what_its_flavour_promises(ws, cuda_base):
    """The stand-in has libcudart and cuBLAS, but no cuFFT."""
    bare = derive(cuda_base, "RUN rm -r /usr/local/cuda/bin")

    def cuda_check(tokens, status):
        name = f"t-linux-bookworm-{tokens}"
        return details(ws.json("test", bare, "--as", name, "--only=cuda", status=status))["cuda"]

    assert cuda_check("cuda13.0-base", 0) == "CUDA 13.0.2, with cudart"
    assert "CUDA is 13.0, but the name asks for 13.1" in cuda_check("cuda13.1-base", 1)
    assert "finds no libcufft" in cuda_check("cuda13.0-runtime", 1)
    assert "nvcc is missing" in cuda_check("cuda13.0", 1)


def test_a_toolkit_has_only_the_pieces_that_are_named(quick):
    entry = {"name": "t-linux-bookworm-cuda12.9", "toolkit": ["cudart"]}
    quick.only_checks("cuda")
    quick.set(images=[entry], gpu="off")
    image = quick.one("build", "--all")
    assert re.fullmatch(r"CUDA 12\.9\.\d+, with cudart", details(image)["cuda"])
    assert (
        inside(image["id"], "command -v nvcc; ls /usr/local/cuda/lib64 | grep -c blas; true") == "0"
    )
    listed = json.loads(quick.run("inventory", image["id"]).stdout)["components"]
    kinds = {each["purl"].split("@")[0] for each in listed}
    assert {"pkg:conda/cuda-cudart", "pkg:generic/nvidia/cudart"} <= kinds


def test_a_library_from_a_wheel_is_linked_and_called(quick, cuda_bases, later, tmp_path):
    """NVIDIA's own wheel has hundreds of MB. The slow tests install that."""
    header = 'extern "C" int cusparseLtGetProperty(int which, int *part);\n'
    code = (
        "int cusparseLtGetProperty(int which, int *part) { *part = which == 1 ? 9 : 0; return 0; }"
    )
    library = tmp_path / "libcusparseLt.so.0"
    sh("gcc", "-shared", f"-Wl,-soname,{library.name}", "-xc", "-", "-o", library, input=code)
    files = {
        f"nvidia/cusparselt/lib/{library.name}": library.read_bytes(),
        "nvidia/cusparselt/include/cusparseLt.h": f"#include <library_types.h>\n{header}",
    }
    (index := later(Index())).add("nvidia_cusparselt_cu13", "0.9.0", more=files)
    name = "t-linux-bookworm-cuda13.0-cusparselt0.9"
    quick.only_checks()
    quick.set(
        bases=cuda_bases, gpu="off", images=[{"name": name, "pip_index": f"{index.url}/simple"}]
    )
    said = details(quick.one("build", name))["cusparselt"]
    assert said.startswith("cuSPARSELt 0.9.0, from /opt/cusparselt/lib/")
    too_old = "t-linux-bookworm-cuda13.0-cusparselt0.7"
    assert "library-for-cuda" in quick.run("explain", too_old, status=2).stderr


@thorough
@pytest.mark.parametrize("old_pip", [False, True])
def test_the_distributions_python_gets_locked_packages_also_in_a_child(real, old_pip):
    parent, child = "p-linux-bookworm-py3.11", "c-linux-bookworm"
    if old_pip:
        wheels = "/usr/share/python-wheels"
        script = (
            "apt-get update && apt-get install -y --no-install-recommends python3-venv ca-certificates"
            f" && python3 -m venv /v && /v/bin/pip download --cert /ca.crt pip==22.0.2 -d /w && rm -r /v {wheels}/pip-*"
            f" && mv /w/* {wheels}"
        )
        place = f"{REGISTRY}/{unique()}/debian"
        authorities = {"ca.crt": Path(BUILD_SETTINGS["ca_file"]).read_text()}
        base = f"{real.catalog['bases']['debian']}:12"
        derive(
            base, "COPY ca.crt /", f"RUN {script}", files=authorities, tag=f"{place}:12", push=True
        )
        real.set(bases={"debian": place})
    real.set(
        pin_packages=True,
        defaults={"python_from": "distribution", "user": {"name": "dev", "uid": 2000}},
        images=[
            {"name": parent, "pip": ["six==1.16.0"]},
            {"name": child, "from": parent, "pip": ["idna==3.7"]},
        ],
    )
    real.run("lock")
    image = real.by_name("ref", "build", "--push", child)[child]
    script = (
        "readlink -f $VIRTUAL_ENV/bin/python; stat -c %U $VIRTUAL_ENV/bin/pip; pip freeze; ls /opt"
    )
    assert inside(image, script).split() == [
        "/usr/bin/python3.11",
        "dev",
        "idna==3.7",
        "six==1.16.0",
        "imgctl",
        "venv",
    ]


@slow
@pytest.mark.parametrize("flavour", ["base", "runtime"])
def test_a_smaller_flavour_is_built_without_compilers_which_a_child_can_add(real, flavour):
    name, child = f"t-linux-bookworm-cuda13.0-py3.12-{flavour}", "c-linux-bookworm-gcc12"
    bases = make_bases("13.0", options=["--flavour", flavour])
    real.set(bases=bases, images=[name, {"name": child, "from": name}])
    image, more = real.json("build", "--push", child)["images"]
    assert statuses(image)["cuda"] == "passed" and statuses(image)["smoke"] == "skipped"
    assert inside(image["ref"], "command -v gcc nvcc; echo ${CC:-none}") == "none"
    assert statuses(more)["gcc"] == statuses(more)["base"] == "passed"


@slow
def test_a_toolkit_of_three_pieces_is_under_a_third_of_the_whole(real):
    small, whole = "small-linux-bookworm-cuda12.9", "whole-linux-bookworm-cuda12.9"
    entries = [
        {"name": small, "toolkit": ["nvcc", "cudart", "nvrtc"]},
        {"name": whole, "with": ["cuda"]},
    ]
    real.set(images=entries)
    little, large = real.json("build", "--push", "--all")["images"]
    print({field: (little[field], large[field]) for field in ("size", "compressed")})
    assert {statuses(little)[check] for check in ("cuda", "smoke", "compile", "jit")} == {"passed"}
    assert 3 * little["size"] < large["size"] and 3 * little["compressed"] < large["compressed"]


@slow
@pytest.mark.parametrize("cuda", ["12.4", "12.9"])
def test_every_piece_can_be_had(real, cuda):
    rows = (ROOT / "images/toolkit.tsv").read_text().splitlines()
    pieces = [row.split()[0] for row in rows if row[0] != "#"][1:]
    real.set(images=[{"name": f"t-linux-bookworm-cuda{cuda}", "toolkit": pieces}])
    assert statuses(real.one("build", "--all"))["cuda"] == "passed"


@slow
@pytest.mark.parametrize(
    ("base", "versions"),
    [
        ("13.0", {"nccl": "2.29", "cutensor": "2.4", "cusparselt": "0.9.1", "nvshmem": "3.4"}),
        ("12.1", {"nccl": "2.17", "cutensor": "1.7", "openmpi": "4.1"}),
        ("12.9", {"cutensor": "", "cusparselt": "", "nvshmem": "", "openmpi": "5.0"}),
    ],
)
def test_nvidias_libraries_are_locked_linked_and_called(real, base, versions):
    name = f"t-linux-bookworm-cuda{base}-" + "-".join(map("".join, versions.items()))
    real.set(bases=make_bases(base), pin_packages=True, images=[name])
    real.run("lock")
    said = details(real.one("build", name))
    for library, version in versions.items():
        assert f" {version}" in said[library]
        assert library == "openmpi" or f"from /opt/{library}/lib/" in said[library]


@slow
def test_tensorrt_is_linked_and_called(real, cuda_bases, later, tmp_path):
    """Only NVIDIA's own index has the whole of it, so its lean run-time is served under that name."""
    release = "10.16.1.11"
    sh(
        "uv",
        "pip",
        "install",
        "--system-certs",
        "--python=/usr/bin/python3",
        "--only-binary=:all:",
        "--no-deps",
        f"--target={tmp_path}/lean",
        f"tensorrt-lean-cu13-libs=={release}",
    )
    (library,) = tmp_path.glob("lean/*/libnvinfer_lean.so.10")
    sh("patchelf", "--set-soname", "libnvinfer.so.10", library)
    index = later(Index())
    index.add(
        "tensorrt_cu13_libs", release, more={"tensorrt_libs/libnvinfer.so.10": library.read_bytes()}
    )
    name = "t-linux-bookworm-cuda13.0-tensorrt10.16"
    real.set(bases=cuda_bases, images=[{"name": name, "pip_index": f"{index.url}/simple"}])
    assert details(real.one("build", name))["tensorrt"].startswith("TensorRT 10.16.1, from /opt/")
