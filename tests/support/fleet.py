"""Kinds of GPU machine, each with a stand-in driver of its own, and a small image for them."""

import shlex

from support.gpu import MATHS, compile_library, make_driver

NAME = "t-linux-bookworm"
DRIVER_FOLDER = "/usr/local/nvidia/lib64"
KINDS = {
    "t4": (75, "535.183.01", 12020),
    "a100": (80, "550.54.15", 12040),
    "h100": (90, "570.124.06", 12080),
}


def reasons(image):
    return {each["name"]: each["reason"] for each in image["machines"]}


def write_gpu_image(ws, small_base, wrong_type=-1):
    """An own Dockerfile with little but a shell. The checks find its cuBLAS and its NCCL, and so take
    it for a GPU image. Returns its entry."""
    ws.write("gpu/maths", compile_library(MATHS, WRONG_TYPE=wrong_type))
    ws.write(
        "gpu/Dockerfile",
        f"""FROM {small_base} AS system
RUN mkdir -m 1777 -p /out/tmp && cp -L --parents /lib*/ld-linux* /bin/sh /bin/cp /bin/head \\
    $(ldd /bin/cp | grep -o '/lib/[^ ]*') /lib/*/libdl.so.2 /lib/*/libpthread.so.0 /out
FROM scratch
COPY --from=system /out /
COPY maths /usr/lib/libcublas.so.12
COPY maths /usr/lib/libnccl.so.2
ENV LD_LIBRARY_PATH={DRIVER_FOLDER} CUDA_VERSION=12.2.0
""",
    )
    return {"name": NAME, "dockerfile": "gpu/Dockerfile"}


class Machine:
    """As it is made, it is reached by a script that runs Docker as Apptainer would run the image."""

    def __init__(self, folder, name, **faults):
        self.name, self.folder = name, folder / name
        self.arch, self.release, self.cuda = KINDS[name]
        self.install(**faults)
        self.script = self.folder / "run-there"
        self.behave()

    def install(self, **changes):
        driver = {"arch": self.arch, "release": self.release, "version": self.cuda, **changes}
        self.driver = make_driver(self.folder / "driver", **driver)

    def behave(self, before=":", after="cat"):
        """@before runs first, and @after filters what the container prints."""
        mount = shlex.quote(f"{self.driver}:{DRIVER_FOLDER}:ro")
        self.script.write_text(
            f'#!/bin/sh\necho "$1" >>{shlex.quote(str(self.folder))}/visits\n{before}\n'
            "docker run --rm --network none --user 54321 --read-only --tmpfs /tmp:exec "
            f'--cap-drop ALL -v {mount} "$@" | {after}\n'
        )
        self.script.chmod(0o755)

    def visits(self):
        log = self.folder / "visits"
        return len(log.read_text().splitlines()) if log.exists() else 0

    def entry(self, **fields):
        test = {"command": [str(self.script), "{image}", "{command}"]}
        entry = {"name": self.name, "arch": f"sm_{self.arch}", "driver": self.release, "test": test}
        return {key: value for key, value in {**entry, **fields}.items() if value is not None}
