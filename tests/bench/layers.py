"""What an update costs a runner, and how fast an image is published."""

import json
import os
import shutil
import statistics

from bench.builds import buildx, empty_the_cache
from bench.measure import Cost, imgctl, medians, report, timed, versus
from support.oci import Repository
from support.stack import (
    BUILD_SETTINGS,
    REGISTRY,
    Registry,
    Workspace,
    derive,
    docker,
    make_bases,
    unique,
)

NAME = "u-linux-bookworm-py3.11"
WHEELS = ["nvidia-cublas-cu12==12.4.5.8", "nvidia-cusparse-cu12==12.3.1.170", "pandas", "scipy"]


def blobs(repository, tag="latest"):
    return {each["digest"]: each["size"] for each in Repository(repository).manifest(tag)["layers"]}


def megabytes(new, *known):
    return sum(size for blob, size in new.items() if not any(blob in k for k in known)) / 1e6


class Contenders:
    """imgctl, and the docker CLI on the context that imgctl renders. Each run of imgctl has a
    registry path of its own, so that it finds no part and no blob of the run before."""

    def __init__(self, folder):
        bases, self.base = make_bases(), f"{REGISTRY}/{unique('bench')}/debian"
        self.debian, self.folder = f"{bases['debian']}:12", folder
        self.ws = Workspace(
            folder,
            bases={**bases, "debian": self.base},
            build=BUILD_SETTINGS,
            pin_packages=True,
            gpu="off",
        )
        self.move_base()

    def move_base(self):
        derive(self.debian, f"RUN echo {unique()} >/etc/motd", tag=f"{self.base}:12", push=True)

    def publish(self, *lock_options, **entry):
        place = f"{REGISTRY}/{unique('bench')}"
        self.ws.set(registry=place, images=[{"name": NAME, **entry}])
        self.ws.run("lock", *lock_options)
        self.ws.run("build", "--push", NAME)
        shutil.rmtree(self.folder / "context", ignore_errors=True)
        self.ws.run("render", NAME, "-o", self.folder / "context")
        buildx("build", "--network=host", "-t", f"{place}/peer", self.folder / "context")
        docker("push", f"{place}/peer")
        return blobs(f"{place}/{NAME}"), blobs(f"{place}/peer")

    def report(self, what, target, new, old):
        base = blobs(self.base, "12")
        ours, theirs = (megabytes(a, b, base) for a, b in zip(new, old, strict=True))
        report(what, ours, target, f"[against {theirs:.0f} MB]")


def updates(folder):
    both = Contenders(folder)
    first = both.publish()
    empty_the_cache(both.ws)
    both.report("a rebuild on an empty engine, new MB", "<= 0", both.publish(), first)
    with_jq = both.publish(apt=["jq"])
    both.report("apt's jq added, new MB", "<= 5", with_jq, first)
    both.move_base()
    both.report("the base moved, new MB", "<= 1", both.publish("--update", apt=["jq"]), with_jq)

    before = both.publish(pip=[*WHEELS, "six==1.15.0"])
    after = both.publish(pip=[*WHEELS, "six==1.16.0"])
    layers = both.ws.json("size", NAME)["layers"]
    own = [layer for layer in layers if layer["created_by"].startswith(("conda", "pip"))]
    ours, theirs = (megabytes(a, b) for a, b in zip(after, before, strict=True))
    report(
        f"six changed in {sum(layer['uncompressed'] for layer in own) / 1e9:.2f} GB, per cent new",
        100 * ours * 1e6 / sum(layer["compressed"] for layer in own),
        "<= 5",
        f"[{ours:.1f} MB against {theirs:.0f} MB]",
    )
    empty_the_cache(both.ws)


def cuda_libraries(folder):
    """cuBLAS, cuSPARSE, NVRTC and nvJitLink of CUDA 12.4: a gigabyte."""
    image = f"{make_bases('12.4')['cuda']}:12.4.1-devel-debian12"
    script = (
        "cd /usr/local/cuda/lib64 && find . -type f -size +50M -name '*.so.*' | xargs cp -t /out"
    )
    folder.mkdir(parents=True)
    docker(
        "run", "--rm", "--network=none", f"-v{folder}:/out", "--entrypoint=sh", image, "-c", script
    )
    print(f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f} MB of libraries")


def large(folder):
    """The whole command, from an empty build cache to an empty registry."""
    bases, name = make_bases(), "p-linux-bookworm"
    entry = {"name": name, "files": {"/opt/libraries": "libraries"}}
    ws = Workspace(folder, bases=bases, build=BUILD_SETTINGS, images=[entry])
    cuda_libraries(ws.path / "libraries")
    ws.run("render", name, "-o", folder / "context")

    def from_nothing(work):
        def run():
            empty_the_cache(ws)
            registry = Registry(folder / unique())
            os.sync()
            cost = work(registry.host)
            registry.stop()
            shutil.rmtree(registry.folder)
            return cost

        return run

    def ours(host):
        ws.set(registry=host)
        return imgctl(ws, "build", "--push", name)

    def theirs(host):
        built = buildx("build", "--network=host", "-t", f"{host}/{name}", folder / "context")
        pushed = timed("docker", "push", f"{host}/{name}")
        docker("rmi", f"{host}/{name}")
        return Cost(built.seconds + pushed.seconds, 0, "")

    mine, peer = medians(int(os.environ.get("ROUNDS", 3)), from_nothing(ours), from_nothing(theirs))
    speed = peer.seconds / mine.seconds
    report("1 GB of files, times as fast as buildx and push", speed, ">= 1", versus(mine, peer))
    empty_the_cache(ws)


def publish(folder):
    bases, name = make_bases(), "p-linux-bookworm"
    ws = Workspace(folder, bases=bases, build=BUILD_SETTINGS, gpu="off")
    cuda_libraries(ws.path / "own/libraries")
    ws.write("own/Dockerfile", f"FROM {bases['debian']}:12\nCOPY libraries /opt/libraries\n")
    ws.component("base", "mkdir /etc/sudoers.d", check=":", internal=True, always=True, order=10)
    assembled = {"name": name, "files": {"/opt/libraries": "own/libraries"}}
    own = {"name": name, "dockerfile": "own/Dockerfile"}

    def on_empty_registry(push):
        """Only the base is there. The cost's output is the new bytes."""
        registry = Registry(folder / unique())
        place = f"{registry.host}/{name}"
        ws.run("sync", bases["debian"], place, "--tag=12")
        os.sync()
        cost = push(registry.host)
        cost.output = megabytes(blobs(place), blobs(place, "12"))
        registry.stop()
        shutil.rmtree(registry.folder)
        return cost

    def ours(compression, entry):
        """The time is that of taking the layers out and pushing them."""

        def push(host):
            ws.set(registry=host, compression=compression, images=[entry])
            cost = imgctl(ws, "build", "--push", name)
            (built,) = json.loads(cost.output)["images"]
            if entry is assembled:
                made = docker("images", "-q", f"localhost/imgctl/{name}").split()
                docker("rmi", "-f", *{each for each in made if each not in image})
                loads.append(built["seconds"]["load"])
            return Cost(
                built["seconds"].get("split", 0) + built["seconds"]["push"], cost.megabytes, ""
            )

        return lambda: on_empty_registry(push)

    def engine(host):
        docker("tag", image, f"{host}/{name}")
        cost = timed("docker", "push", f"{host}/{name}")
        docker("rmi", f"{host}/{name}")
        return cost

    def report_speed(what, cost, target):
        report(
            f"{what}, times as fast as docker push",
            peer.seconds / cost.seconds,
            target,
            versus(cost, peer),
        )

    ws.set(images=[own])
    image, loads = ws.one("build", name)["id"], []
    gzip, zstd, as_written, peer = medians(
        int(os.environ.get("ROUNDS", 3)),
        ours("gzip", assembled),
        ours("zstd", assembled),
        ours("gzip", own),
        lambda: on_empty_registry(engine),
    )
    for what, cost, speed, size in ("gzip", gzip, 3, 1.1), ("zstd", zstd, 1, 0.8):
        report_speed(what, cost, f">= {speed}")
        both = f"[{cost.output:.0f} MB against {peer.output:.0f} MB]"
        report(f"{what}, bytes over the engine's", cost.output / peer.output, f"<= {size}", both)
        report(f"{what}, MB resident", cost.megabytes, "<= 200")
    print(f"loading it for the checks, apart: {statistics.median(loads):.1f} s")
    report_speed("an own Dockerfile with gzip", as_written, ">= 3")
    docker("rmi", "-f", image)
    empty_the_cache(ws)
