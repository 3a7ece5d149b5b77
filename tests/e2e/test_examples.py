"""The catalogs of real projects, in images/examples."""

import itertools
import re

import pytest

from support.cases import sampled
from support.oci import Repository
from support.stack import BUILD_SETTINGS, REGISTRY, ROOT, inside, make_bases, unique

pytestmark = pytest.mark.xdist_group("examples")  # They share their bases.

CUPY_RELEASES = "120 121 122 123 124 125 126 128 129 130 131 132 133".split()
CUPY = (
    [f"cuda{release}{twin}" for release in CUPY_RELEASES for twin in ("", ".multi")]
    + """
    cuda13x-py314t rocm-7-14 cuda-slow cuda-example cuda-head cuda12x-cuda-python
    cuda13x-cuda-python benchmark benchmark.head""".split()
)

PYTORCH = """cuda12.8-cudnn9-py3-gcc11 cuda13.0-cudnn9-py3-gcc11 cuda13.2-cudnn9-py3-gcc11
    cuda13.4-cudnn9-py3-gcc11 cuda13.0-cudnn9-py3.12-gcc11 cuda13.2-cudnn9-py3.12-gcc11
    cuda13.0-cudnn9-py3-gcc11-inductor-benchmarks cuda13.2-cudnn9-py3-gcc11-inductor-benchmarks
    cuda13.0-cudnn9-py3.12-gcc11-inductor-benchmarks cuda13.0-cudnn9-py3.12-gcc11-vllm
    cuda12.8-py3.12-pallas cuda13.0-cudnn9-py3.10-linter py3.12-halide py3.12-triton-cpu""".split()


def rapids_tags():
    axes = [
        ["ci-conda", "citestwheel", "ci-wheel"],
        ["12.2.2", "12.9.2", "13.0.3", "13.3.0"],
        ["rockylinux8", "ubuntu22.04", "ubuntu24.04", "ubuntu26.04"],
        ["3.11", "3.12", "3.13", "3.14"],
    ]
    for kind, cuda, system, python in itertools.product(*axes):
        if (system, cuda) == ("ubuntu24.04", "12.2.2") or (
            system == "ubuntu26.04" and cuda != "13.3.0"
        ):
            continue
        if kind != "ci-wheel" or (system == "rockylinux8" and cuda in ("12.9.2", "13.3.0")):
            yield f"rapidsai/{kind}:cuda{cuda}-{system}-py{python}"


LATEST = {
    "rapidsai/ci-conda:latest": "ci-conda-linux-ubuntu26.04-cuda13.3.0-py3.14-base",
    "rapidsai/citestwheel:latest": "citestwheel-linux-ubuntu26.04-cuda13.3.0-py3.14-base",
    "rapidsai/ci-wheel:latest": "ci-wheel-linux-rockylinux8-cuda13.3.0-py3.14-gcc14",
}

# name: its images, its builds and its tags
EXAMPLES = {
    "cupy": (35, 35, [f"cupy:{target}" for target in CUPY]),
    "rapids": (104, 208, [*rapids_tags(), *LATEST]),
    "pytorch": (14, 14, [f"pytorch/ci-image:pytorch-linux-jammy-{name}" for name in PYTORCH]),
}

# The releases of NVIDIA's images that these projects name, and a newer patch that they must not get.
NVIDIA = {
    "devel-ubuntu20.04": "12.0.1 12.1.1 12.2.0 12.2.2 12.3.0 12.4.1 12.5.0 12.6.0 12.8.0 12.9.1",
    "devel-ubuntu22.04": "12.6.3 12.8.1 13.0.0 13.0.2 13.1.0 13.2.0 13.2.1 13.3.0",
    "cudnn-devel-ubuntu22.04": "12.8.1 13.0.2 13.2.1",
    "devel-rockylinux8": "12.9.2 13.3.0",
    "base-rockylinux8": "12.2.2 12.9.2 13.0.3 13.3.0",
    "base-ubuntu22.04": "12.2.2 12.9.2 13.0.3 13.3.0",
    "base-ubuntu24.04": "12.9.2 13.0.3 13.3.0",
    "base-ubuntu26.04": "13.3.0",
}


@pytest.fixture(scope="module")
def nvidia():
    place = f"{REGISTRY}/{unique()}"
    tags = [f"cuda:{r}-{rest}" for rest, releases in NVIDIA.items() for r in releases.split()]
    for tag in [*tags, "ubuntu:22.04", "micromamba:2"]:
        repository = Repository(f"{place}/{tag.split(':')[0]}")
        env = ["NV_CUDNN_VERSION=9.13.0.50-1"] * ("cudnn" in tag)
        halves = [repository.image(None, env=env, arch=arch) for arch in ("amd64", "arm64")]
        repository.index(tag.split(":")[1], halves)
    return {
        "cuda": f"{place}/cuda",
        "ubuntu": f"{place}/ubuntu",
        "micromamba": f"{place}/micromamba:2",
    }


def adopt(ws, example, changes=(), **settings):
    """Returns the place that stands for registry.example.com."""
    place = f"{REGISTRY}/{unique()}"
    text = (ROOT / f"images/examples/{example}.yaml").read_text()
    for old, new in [("registry.example.com", place), *changes]:
        text = re.sub(old, new, text)
    ws.set(**settings)
    catalog = ws.path / "images/catalog.yaml"
    catalog.write_text(text + catalog.read_text())
    return place


@pytest.mark.parametrize("example", sampled(EXAMPLES, "cupy"))
def test_an_example_has_the_projects_images_and_tags(ws, nvidia, example):
    count, builds, tags = EXAMPLES[example]
    place = adopt(ws, example, bases=nvidia)
    images = ws.json("list")["images"]
    owners = {t.removeprefix(f"{place}/"): image["name"] for image in images for t in image["tags"]}
    assert len(images) == count and sorted(owners) == sorted(tags)
    assert [image["problems"] for image in images] == [[]] * count
    assert all(owners.get(tag, name) == name for tag, name in LATEST.items())

    plans = ws.json("plan")["images"]
    leaves = [leaf for plan in plans for leaf in plan.get("members", [plan])]
    assert len({leaf["key"] for leaf in leaves}) == builds
    assert {leaf["action"] for leaf in leaves} == {"build"}
    for image, plan in zip(images, plans, strict=True):
        if image["flavour"] and not image["from"]:
            for leaf in plan.get("members", [plan]):
                assert re.search(
                    rf":{image['cuda']}[^-]*(-cudnn)?-{image['flavour']}-", leaf["base"]["ref"]
                )


def test_rapids_is_short():
    assert len((ROOT / "images/examples/rapids.yaml").read_text().splitlines()) < 80


@pytest.mark.thorough
@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_renders_whole(ws, nvidia, example):
    adopt(ws, example, bases=nvidia)
    keys = {
        ws.json("render", image["name"], f"--platform={platform}", "-o", "out")["key"]
        for image in ws.json("list")["images"]
        for platform in image["platforms"]
    }
    assert len(keys) == EXAMPLES[example][1]


# Debian stands for Ubuntu, with the nearest CUDA that can be made here.
REAL = {
    "cupy": (
        ([], ["12.9"]),
        [("linux-focal", "linux-bookworm")],
        "cupy-cuda129.multi-linux-bookworm",
        "cupy:cuda129.multi",
        "mpirun --oversubscribe --mca plm_rsh_agent false -n 1 python -c 'import scipy; from mpi4py import MPI'",
    ),
    "rapids": (
        (["--flavour", "base"], ["13.0"]),
        [
            ("ubuntu22.04", "debian12"),
            (r"13\.0\.3", "13.0.2"),
            (", linux/arm64", ""),
            ("zstd", "gzip"),
        ],
        "ci-conda-linux-debian12-cuda13.0.2-py3.12-base",
        "rapidsai/ci-conda:cuda13.0.2-debian12-py3.12",
        "gh --version && aws --version && sccache --version",
    ),
    "pytorch": (
        ([], ["13.0", "9"]),
        [("jammy", "bookworm")],
        "pytorch-linux-bookworm-cuda13.0-cudnn9-py3.12-gcc11",
        "pytorch/ci-image:pytorch-linux-bookworm-cuda13.0-cudnn9-py3.12-gcc11",
        "python -c 'import triton' && x86_64-w64-mingw32-g++-posix --version",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("example", REAL)
def test_an_image_of_an_example_is_really_built(ws, example):
    (options, release), changes, name, tag, use = REAL[example]
    bases = make_bases(*release, options=options)
    place = adopt(ws, example, changes, bases=bases, build=BUILD_SETTINGS, gpu="off")
    image = ws.json("build", "--push", name)["images"][-1]
    assert Repository(f"{place}/{tag.split(':')[0]}").digest(tag.split(":")[1]) == image["digest"]
    inside(f"{place}/{tag}", use)
