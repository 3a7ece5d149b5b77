"""An image takes files from another of the catalog, and is lean enough to serve from."""

import json

import pytest
import yaml

from support.cases import repeats
from support.stack import BUILD_SETTINGS, REGISTRY, docker, inside, make_bases, unique

DEV, SERVE = "dev-linux-bookworm", "serve-linux-bookworm"
slow, thorough = pytest.mark.slow, pytest.mark.thorough
COPY = {"/usr/local/bin/tool": {"from": DEV, "path": "/src/tool"}}


@pytest.fixture
def pair(quick):
    quick.only_checks()
    quick.write("tool.txt", "one")
    quick.dev = {"name": DEV, "files": {"/src/tool": "tool.txt"}, "run": ["chown 1014 /src/tool"]}
    quick.set(images=[{"name": SERVE, "copy": COPY}, quick.dev])
    return quick


def publish(ws, *arguments, status=0):
    images = ws.json("build", "--push", *arguments, status=status)["images"]
    return {each["name"]: each for each in images}


@pytest.mark.lean
@pytest.mark.parametrize("named", ["entry", *repeats("bare", "published", "last")])
def test_a_copy_follows_its_source(pair, named):
    ws, base = pair, f"{pair.catalog['bases']['debian']}:12"
    donor = f"{ws.catalog['registry']}/{DEV}:latest" if named == "published" else DEV
    if named != "entry":
        last = "dev" if named == "last" else base
        lines = [
            f"FROM {donor} AS dev",
            f"FROM {last}",
            "COPY --from=dev --chown=0 /src/tool /usr/local/bin/",
        ]
        ws.write("own/Dockerfile", "\n".join(lines))
        ws.set(images=[{"name": SERVE, "dockerfile": "own/Dockerfile"}, ws.dev])
    ws.run("lock")
    ws.commit()
    first = publish(ws, SERVE)
    assert list(first) == [DEV, SERVE]
    assert inside(first[SERVE]["id"], "cd /usr/local/bin; cat tool; stat -c ' %u' tool") == "one 0"

    ws.write("tool.txt", "two")
    assert ws.by_name("action", "plan", "--since", "HEAD") == {DEV: "build", SERVE: "build"}
    jobs = {job["name"]: job for job in ws.json("matrix", "--format=github")["jobs"]}
    assert jobs[SERVE]["after"] == jobs[DEV]["id"]
    second = publish(ws, "--all")[SERVE]
    assert second["reason"] == f"image {DEV} changed"
    assert inside(second["id"], "cat /usr/local/bin/tool") == "two"


@thorough
def test_a_copy_is_of_the_tested_build_and_waits_for_no_gpu(pair):
    ws = pair
    waiting = {**ws.dev, "checks": [{"id": "on-gpu", "run": "true", "gpu": True}]}
    ws.set(images=[{"name": SERVE, "copy": COPY}, waiting])
    publish(ws, "--all")
    assert ws.published(SERVE).digest("latest") and not ws.published(DEV).digest("latest")
    assert ws.one("plan", SERVE)["reason"] == "up to date"
    before = ws.run("ref", SERVE).stdout

    publish(ws, "--rebuild", DEV)
    assert ws.one("plan", SERVE)["reason"] == "an image that it copies from changed"
    ws.write("tool.txt", "bad")
    ws.set(
        images=[{"name": SERVE, "copy": COPY}, {**ws.dev, "checks": [{"id": "no", "run": "false"}]}]
    )
    assert (
        f"the image that it copies from, {DEV}, failed"
        in publish(ws, SERVE, status=1)[SERVE]["error"]
    )
    assert ws.published(SERVE).digest("latest") in before


@thorough
def test_a_copy_is_made_without_a_registry_and_under_defaults(pair):
    pair.set(registry=None, images=[SERVE, pair.dev], defaults={"copy": COPY})
    assert inside(pair.by_name("id", "build", SERVE)[SERVE], "cat /usr/local/bin/tool") == "one"


@pytest.mark.parametrize(
    "donor, said",
    [
        ({"name": DEV, "from": SERVE}, f"cycle: {SERVE} -> {DEV} -> {SERVE}"),
        *repeats(
            ({"name": "deb-linux-bookworm"}, "nearest name is 'deb-linux-bookworm'"),
            ({"name": DEV, "platforms": ["linux/arm64"]}, "is not made for linux/amd64"),
        ),
    ],
)
def test_a_copy_that_cannot_be_is_refused(paper, donor, said):
    paper.set(images=[{"name": SERVE, "copy": COPY}, donor])
    assert said in paper.one("plan", SERVE, status=2)["reason"]


@pytest.mark.parametrize("builder", ["buildkit", *repeats("classic")])
def test_an_image_says_how_it_is_served(quick, builder):
    check = {"run": "test -e '/a b'", "interval": "2m", "retries": 4}
    labels = {"org.opencontainers.image.title": 'burn "$it"'}
    entry = {
        "cmd": ["sleep", "60"],
        "expose": [8080, "53/udp"],
        "healthcheck": check,
        "image_labels": labels,
    }
    quick.only_checks()
    quick.set(build={**BUILD_SETTINGS, "builder": builder})
    quick.set(images=[{"name": SERVE, "user": {"name": "app", "sudo": False}, **entry}])
    image = quick.one("build", SERVE)["id"]
    config = json.loads(docker("inspect", image))[0]["Config"]
    assert config["Cmd"] == ["sleep", "60"] and set(config["ExposedPorts"]) == {
        "8080/tcp",
        "53/udp",
    }
    assert config["Healthcheck"] == {
        "Test": ["CMD", "/bin/sh", "-c", check["run"]],
        "Interval": 120 * 10**9,
        "Retries": 4,
    }
    assert labels.items() < config["Labels"].items()
    assert inside(image, "id -un; ls /etc/sudoers.d") == "app"


BURN = """#include <cstdio>
__global__ void burn(float *x) { x[threadIdx.x] *= 2; }
int main() { int version = 0; cudaRuntimeGetVersion(&version); printf("%s\\n", "WORD"); burn<<<1, 1>>>(0); }
"""

CATALOG = """
- name: dev-linux-bookworm-cuda13.0
  files: {/src/burn.cu: burn.cu}
  run: [nvcc -cudart shared -arch=sm_90 -o /src/burn /src/burn.cu]
- name: burn-linux-bookworm-cuda13.0-runtime
  toolkit: [cudart]
  copy: {/usr/local/bin/burn: {from: dev-linux-bookworm-cuda13.0, path: /src/burn}}
  cmd: [burn]
"""


@slow
def test_a_cuda_program_is_shipped_in_under_a_quarter_of_its_builder(ws):
    bases, images = make_bases("13.0", "9"), yaml.safe_load(CATALOG)
    ws.set(
        registry=f"{REGISTRY}/{unique()}",
        build=BUILD_SETTINGS,
        bases=bases,
        gpu="off",
        images=images,
    )
    names = [each["name"] for each in images]
    for word in ("first", "second"):
        ws.write("burn.cu", BURN.replace("WORD", word))
        if word == "second":
            assert list(ws.by_name("action", "plan", "--since", "HEAD")) == names
        ws.commit()
        dev, served = publish(ws, "--all").values()
        assert docker("run", "--rm", "--network=none", served["ref"]) == word
    assert (
        inside(
            served["ref"], "for p in nvcc gcc git sudo; do command -v $p; done; ls /usr/local/cuda"
        )
        == "bin\nlib64\nrelease.txt\ntargets"
    )
    sizes = [int(docker("inspect", "-f", "{{.Size}}", each["ref"])) for each in (dev, served)]
    print(f"builder {sizes[0] / 1e6:.0f} MB, runtime {sizes[1] / 1e6:.0f} MB")
    assert sizes[1] < sizes[0] / 4
