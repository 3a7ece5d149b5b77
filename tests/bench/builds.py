"""Building and checking, on the real engine."""

import json
import os
import shlex
import shutil
import time

from bench.measure import Cost, imgctl, medians, report, timed, versus
from support import corpus
from support.stack import (
    BUILD_SETTINGS,
    REGISTRY,
    ROOT,
    Workspace,
    derive,
    docker,
    make_bases,
    sh,
    unique,
)

NAME = "pytorch-linux-bookworm-cuda12.4-cudnn9-py3.11-gcc12"


def buildx(*arguments, **options):
    return timed("docker-buildx", *arguments, **options)


def workspace(folder, **catalog):
    return Workspace(
        folder, bases=make_bases("12.4", "9"), build=BUILD_SETTINGS, gpu="off", **catalog
    )


def empty_the_cache(ws, *registries):
    """The known layers of @ws, and all that this private engine has but the bases."""
    shutil.rmtree(ws.home / ".cache/imgctl/layers-v1", ignore_errors=True)
    tags = docker("images", "--format={{.Repository}}:{{.Tag}}").split()
    for tag in tags:
        is_ours = tag.startswith(("localhost/imgctl/", f"{REGISTRY}/bench", *registries))
        if is_ours and "<none>" not in tag:
            docker("rmi", tag)
    docker("image", "prune", "-f")
    docker("builder", "prune", "-af")


def overhead(folder):
    ws = workspace(folder)
    ws.run("render", NAME, "-o", folder / "context")

    def ours():
        empty_the_cache(ws)
        ws.set(registry=f"{REGISTRY}/{unique('bench')}")
        return imgctl(ws, "build", "--push", NAME)

    def theirs():
        empty_the_cache(ws)
        tag, start = f"{REGISTRY}/{unique('bench')}:1", time.monotonic()
        buildx("build", "--network=host", "-t", tag, folder / "context")
        imgctl(ws, "test", tag, "--as", NAME)
        docker("push", tag)
        return Cost(time.monotonic() - start, 0, "")

    mine, peer = medians(int(os.environ.get("ROUNDS", 3)), ours, theirs)
    report(
        "build, checks and push, time over the docker CLI's",
        mine.seconds / peer.seconds,
        "<= 1",
        versus(mine, peer),
    )
    report("MB resident", mine.megabytes, "<= 200")


def checks(folder):
    ws = workspace(folder)
    image = ws.one("build", f"{NAME}-nccl")
    size = image["size"] / 1e9
    script = "cd /tmp && printf '#include <cudnn.h>\\n__global__ void k() {}\\nint main() { return !cudnnGetVersion(); }' >a.cu && time nvcc a.cu -lcudnn"

    def bare():
        seconds = docker(
            "run",
            "--rm",
            "--network=none",
            "--entrypoint=bash",
            "-eTIMEFORMAT=%R",
            image["id"],
            "-c",
            f"{{ {script}; }} 2>&1",
        )
        return Cost(float(seconds), 0, "")

    ours, nvcc = medians(5, lambda: imgctl(ws, "test", image["id"]), bare)
    report(
        f"all checks on {size:.1f} GB, time over one nvcc run's",
        ours.seconds / nvcc.seconds,
        "<= 8",
        versus(ours, nvcc),
    )
    ws.set(
        defaults={
            "checks": [
                {"id": "flood", "run": "yes | head -c 300000000 | tr -d '\\n' | fold -w 1000"}
            ]
        }
    )
    report(
        "MB resident more, under a flood of output",
        imgctl(ws, "test", image["id"], "--only=flood").megabytes - ours.megabytes,
        "<= 1",
    )


def pytorch(folder):
    ws = Workspace(folder, gpu="off")
    recipe = corpus.CORPUS["wheel-torch-cu13"]
    image = derive(corpus.make_tools(), *recipe.lines)
    command = ["docker", "run", "--rm", "--network=none", image, "python", "-c"]
    ours, imports = medians(
        3,
        lambda: imgctl(ws, "test", image),
        lambda: timed(*command, "import torch, torchvision, torchaudio"),
    )
    docker("rmi", image)
    report("all checks on PyTorch's wheels, seconds", ours.seconds, "<= 60", versus(ours, imports))


def bake_files(folder, ws, images):
    """The same scripts as one RUN each, ordered from most to least shared."""
    shutil.copytree(ROOT / "images", folder / "bake")
    shutil.copy(BUILD_SETTINGS["ca_file"], folder / "bake/runtime/packages/ca.crt")
    (folder / "bake/runtime/packages/dnf.sh").unlink()
    # A part's files stay where they are installed, and its downloads are not kept.
    part = folder / "bake/runtime/part.sh"
    part.write_text(
        part.read_text().replace('mv "${img_told[PREFIX]}" "/out${img_told[PREFIX]}"', "")
    )
    packages = "build-essential ca-certificates curl git pkg-config sudo unzip xz-utils zlib1g-dev"
    mount = "--mount=type=bind,source=runtime/packages,target=/opt/imgctl/components/_packages"
    (folder / "bake/Dockerfile").write_text(f"""ARG BASE
FROM $BASE
COPY components /opt/imgctl/components/
COPY runtime /opt/imgctl
COPY --from={ws.catalog["bases"]["micromamba"]} /bin/micromamba /opt/imgctl/micromamba
RUN {mount} bash -p /opt/imgctl/step.sh base PREFIX=/opt/base PACKAGES={shlex.quote(packages)}
RUN bash -p /opt/imgctl/step.sh user
ARG GCC
RUN {mount} bash -p /opt/imgctl/part.sh gcc ARCH=x86_64 GLIBC=2.28 PREFIX=/opt/gcc-$GCC VERSION=$GCC
ARG PY
RUN {mount} bash -p /opt/imgctl/part.sh python ARCH=x86_64 GLIBC=2.28 PREFIX=/opt/conda VERSION=$PY OWNER=1014:1014
""")
    place = f"{REGISTRY}/{unique('bench')}"
    targets = {
        f"t{n}": {
            "tags": [f"{place}/{i['name']}:1"],
            "network": "host",
            "args": {"BASE": i["base"]["ref"], "GCC": i["gcc"], "PY": i["python"]},
        }
        for n, i in enumerate(images)
    }
    (folder / "bake/docker-bake.json").write_text(
        json.dumps({"group": {"default": {"targets": list(targets)}}, "target": targets})
    )
    return [target["tags"][0] for target in targets.values()]


def matrix(folder):
    make_bases("12.1")
    axes = {"cuda": ["12.1", "12.4"], "gcc": ["9", "10"], "py": ["3.10", "3.11", "3.12"]}
    ws = workspace(
        folder,
        registry=f"{REGISTRY}/{unique('bench')}",
        images=[{"name": "m-linux-bookworm-cuda{cuda}-py{py}-gcc{gcc}", "matrix": axes}],
    )
    images = [ws.json("resolve", name) for name in ws.by_name("name", "list")]
    tags = bake_files(folder, ws, images)
    empty_the_cache(ws)
    start = time.monotonic()
    buildx("bake", "--allow=network.host", cwd=folder / "bake")
    sh("xargs", "-P4", "-n1", "docker", "push", "-q", input="\n".join(tags))
    peer = Cost(time.monotonic() - start, 0, "")

    empty_the_cache(ws)
    cost = imgctl(ws, "build", "--push", "--all")
    speed = peer.seconds / cost.seconds
    report("12 images, times as fast as buildx bake and push", speed, ">= 2.5", versus(cost, peer))
    report("MB resident", cost.megabytes, "<= 200")
    empty_the_cache(ws)
