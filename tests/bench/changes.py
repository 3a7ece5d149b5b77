"""From an edited catalog to a published image, against a Dockerfile with uv and a cache mount."""

import json
import os
import shutil

from bench.builds import buildx, empty_the_cache
from bench.measure import Cost, imgctl, report, timed, versus
from support.nodes import Node
from support.oci import Repository
from support.stack import BUILD_SETTINGS, Registry, Workspace, make_bases

NAME = "change-linux-bookworm-py3.12"
IMAGES = {
    "ONNX Runtime": ["onnxruntime-gpu[cuda,cudnn]", "pandas", "scipy", "scikit-learn"],
    "PyTorch": ["torch", "torchvision", "numpy"],
}
PEER = """FROM {debian}:12
RUN apt-get update && apt-get install -y --no-install-recommends build-essential ca-certificates \\
    curl git pkg-config sudo unzip xz-utils zlib1g-dev && rm -rf /var/lib/apt/lists/*
ENV SSL_CERT_FILE=/ca.crt PATH=/opt/conda/bin:$PATH
COPY ca.crt /
COPY --from={micromamba} /bin/micromamba /bin/
RUN --mount=type=cache,target=/cache micromamba create -qy -r /cache --ssl-verify /ca.crt \\
    -p /opt/conda -c conda-forge python=3.12 pip
COPY uv /bin/
COPY requirements.txt /
RUN --mount=type=cache,target=/root/.cache/uv uv pip install --system --compile-bytecode \\
    --link-mode=copy -r /requirements.txt
"""


class Contenders:
    def __init__(self, folder, wheels):
        self.wheels, self.registry = wheels, Registry(folder / "registry")
        self.ws = Workspace(
            folder,
            bases=make_bases(),
            build=BUILD_SETTINGS,
            registry=f"{self.registry.host}/ci",
            pin_packages=True,
            gpu="off",
        )
        self.context = folder / "peer"
        self.context.mkdir()
        (self.context / "Dockerfile").write_text(PEER.format(**self.ws.catalog["bases"]))
        shutil.copy(BUILD_SETTINGS["ca_file"], self.context / "ca.crt")
        shutil.copy(shutil.which("uv"), self.context)

    def forget(self):
        """All but the registry."""
        empty_the_cache(self.ws, self.registry.host)
        shutil.rmtree(self.ws.home / ".cache", ignore_errors=True)
        os.sync()

    def ours(self, small, **more):
        self.ws.set(images=[{"name": NAME, "pip": [*self.wheels, small], **more}])
        lock, build = imgctl(self.ws, "lock"), imgctl(self.ws, "build", "--push", NAME)
        (image,) = json.loads(build.output)["images"]
        stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in image["seconds"].items())
        profile = f"[lock {lock.seconds:.1f}, {stages}; {image['compressed'] / 1e9:.2f} GB]"
        return Cost(lock.seconds + build.seconds, max(lock.megabytes, build.megabytes), profile)

    def theirs(self, small):
        (self.context / "requirements.txt").write_text("\n".join([*self.wheels, small]))
        tag = f"{self.registry.host}/peer"
        cache = ["--cache-to=type=inline", f"--cache-from={tag}"]
        built = buildx("build", "--network=host", *cache, "-t", tag, self.context)
        return Cost(built.seconds + timed("docker", "push", tag).seconds, 0, "")

    def run(self, contender):
        """From nothing; one small package changed; another, on an empty engine."""
        self.forget()
        first = contender("idna==3.6")
        os.sync()
        changed = contender("idna==3.7")
        self.forget()
        return first, changed, contender("idna==3.8")


def pulls(both, folder, title):
    """What a node pulls that had the image before."""
    node = Node(folder / "node", both.registry.host)
    repository = Repository(f"{both.registry.host}/ci/{NAME}")
    node.pull(repository)
    for what, apt in ("pip", []), ("apt", ["jq"]):
        both.ours("idna==3.10", apt=apt)
        pulled, whole = node.pull(repository)
        detail = f"[{pulled / 1e6:.1f} MB of {whole / 1e6:.0f} MB]"
        report(f"{title}, per cent pulled after {what}", 100 * pulled / whole, "<= 2", detail)
    node.stop()


def change(folder):
    for title in os.environ.get("IMAGES", ",".join(IMAGES)).split(","):
        both = Contenders(folder / title[:4], IMAGES[title])
        theirs, ours = both.run(both.theirs), both.run(both.ours)
        cases = {"from nothing": 1.5, "one package changed": 5, "on an empty engine": 2}
        for (case, target), mine, peer in zip(cases.items(), ours, theirs, strict=True):
            detail = f"{versus(mine, peer)} {mine.output}"
            speed = peer.seconds / mine.seconds
            report(f"{title}, {case}, times as fast", speed, f">= {target}", detail)
        report(f"{title}, MB resident", max(cost.megabytes for cost in ours), "<= 200")
        pulls(both, folder / title[:4], title)
        both.forget()
        both.registry.stop()
        shutil.rmtree(folder / title[:4])
