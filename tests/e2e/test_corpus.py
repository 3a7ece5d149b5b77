"""Real GPU builds of the frameworks: whole, broken as users break them, and damaged at random.
The images are large, so there is one at a time. IMGCTL_SEED and IMGCTL_MUTATIONS vary the damage."""

import os
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support import corpus
from support.corpus import CORPUS, pip
from support.stack import derive, docker

pytestmark = [pytest.mark.slow, pytest.mark.corpus]

SEED = os.environ.get("IMGCTL_SEED", "1")
MUTATIONS = int(os.environ.get("IMGCTL_MUTATIONS", 6))
FLEET = [{"name": "train", "arch": "sm_80"}, {"name": "serve", "arch": "sm_90"}]
SITE = f"{corpus.ENVIRONMENT}/lib/python3.11/site-packages"

# image: what users have done to it, and what the verdict must then say
MISTAKES = {
    "wheel-torch-cu13": {
        pip("--no-deps torchvision==0.26.0"): "torchvision::nms does not exist",
        pip("--no-deps nvidia-cudnn-cu12==9.10.2.21"): "nvidia-cudnn-cu12 .* nvidia-cudnn-cu13",
    },
    "wheel-onnxruntime-cu13": {
        f"RUN rm {SITE}/nvidia/*/lib/libcurand.so*": "libcurand",
        pip("onnxruntime==1.23.2"): "has written over onnxruntime-gpu",
    },
    "wheel-tensorflow-cu12": {pip("--no-deps tensorflow-cpu==2.22.1"): "CPU-only build"},
    "wheel-jax-cu12": {
        pip("--no-deps nvidia-cudnn-cu12==9.1.0.70"): "built for cuDNN .* will load 9.1.0",
        pip("--no-deps nvidia-cuda-nvcc-cu12==12.1.105")
        + f" && rm -r {SITE}/nvidia/cuda_nvcc/nvvm": "libdevice",
    },
    "wheel-torch-cu12": {
        "RUN rm /usr/include/python3.11/Python.h": "Triton cannot build .*Python.h",
        pip("--no-deps nvidia-nccl-cu12==2.18.1"): "(?i)nccl",
    },
}


@pytest.fixture(scope="module")
def tools():
    return corpus.make_tools()


@pytest.fixture(scope="module")
def donors():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield corpus.fetch_donors(Path(folder))


@pytest.fixture(scope="module", params=CORPUS)
def sample(request, tools):
    image = derive(tools, *CORPUS[request.param].lines)
    yield request.param, CORPUS[request.param], image
    docker("rmi", image)


@pytest.fixture(scope="module")
def tally():
    """Of (truth, verdict). The share that was caught is judged once every image has had its turn."""
    counts = Counter()
    yield counts
    caught, missed = counts["broken", "failed"], counts["broken", "passed"]
    print(f"\ncaught {caught} of {caught + missed} breakages; all: {dict(counts)}")
    assert caught >= 0.95 * (caught + missed)


def examine(ws, image):
    return ws.json("test", image, "--gpu=off", status=(0, 1))


def test_a_healthy_image_passes_as_a_gpu_image(ws, sample):
    _, recipe, image = sample
    used = corpus.use(image, recipe)
    assert used.returncode == 0, used.stderr
    ws.set(fleet=FLEET)
    result = ws.json("test", image, "--gpu=off")
    assert result["verdict"] == "passed-without-gpu"
    found = {check["id"]: check for check in result["checks"]}
    print({id: check["detail"] for id, check in found.items() if check["status"] != "skipped"})
    optional = found["libraries"].get("findings", [])
    assert len(optional) <= 1 and not any(finding.get("fix") for finding in optional)


def test_users_mistakes_fail(ws, sample):
    name, _, image = sample
    if name not in MISTAKES:
        pytest.skip("no mistake is known for it")
    for line, said in MISTAKES[name].items():
        broken = derive(image, line)
        result = ws.json("test", broken, "--gpu=off", status=1)
        docker("rmi", broken)
        assert re.search(said, str([c["findings"] for c in result["checks"] if "findings" in c]))


def test_random_damage_fails_only_what_it_breaks(ws, sample, donors, tally):
    name, recipe, image = sample
    if recipe.uses in ("cudf", "vllm"):
        pytest.skip("little of it can be used without a GPU, so there is no truth to compare with")
    chance, everything = random.Random(f"{SEED} {name}"), corpus.libraries(image)
    loaded = sorted(set(everything) & set(corpus.loaded_by(corpus.use(image, recipe))))
    false_failures = []
    for turn in range(MUTATIONS // 2 if name.startswith("conda") else MUTATIONS):
        how = ("deleted", "truncated", "swapped")[turn % 3]
        # Most of an image's libraries are used by nobody, so most turns go to those that are.
        paths = everything if chance.random() < 1 / 3 else loaded
        path = chance.choice([p for p in paths if how != "swapped" or corpus.kind_of(p) in donors])
        damaged = corpus.damage(image, how, path, donors)
        used, result = corpus.use(damaged, recipe), examine(ws, damaged)
        verdict = "failed" if result["verdict"] == "failed" else "passed"
        truth = "broken" if used.returncode != 0 else "works"
        if (truth, verdict) == ("works", "failed") and not corpus.works_in_full(
            damaged, recipe, path
        ):
            truth = "works in part"
        docker("rmi", damaged)
        tally[truth, verdict] += 1
        print(f"{name}: {path} {how}: {truth}, {verdict}")
        if (truth == "broken") != (verdict == "failed"):
            print("   ", result.get("error") or used.stderr[-300:])
        if (truth, verdict) == ("works", "failed"):
            false_failures.append((path, how, result["error"]))
    assert not false_failures
