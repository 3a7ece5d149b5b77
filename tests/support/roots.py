"""Other systems to run imgctl on, as containers that reach the stack's engine through its socket."""

import os
import subprocess
import tempfile

from support.stack import REGISTRY, ROOT, docker, sh, turn


def debian_root(suite):
    """With no more than apt needs: not even certificate authorities."""
    tag = f"{REGISTRY}/root:{suite}"
    with turn(suite), tempfile.NamedTemporaryFile(suffix=".tar") as root:
        if subprocess.run(["docker", "inspect", tag], capture_output=True).returncode != 0:
            mirror = sh("bash", "-c", f". {ROOT}/scripts/lib/common.sh && debian_mirror")
            sh("mmdebstrap", "-q", "--variant=apt", suite, root.name, f"deb {mirror} {suite} main")
            docker("import", root.name, tag)
    return tag


def run_in(image, command, mounts, *options):
    """A command that is text is for a shell."""
    mounts = {**mounts, os.environ["DOCKER_HOST"].removeprefix("unix://"): "/var/run/docker.sock"}
    volumes = [f"--volume={outside}:{inside}" for outside, inside in mounts.items()]
    words = ["sh", "-c", command] if isinstance(command, str) else command
    return docker("run", "--rm", "--network=host", *volumes, *options, image, *words)
