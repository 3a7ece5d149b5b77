"""A Debian with few files. Each build walks all of its base several times, in imgctl and in the engine."""

import subprocess
import tempfile

from support.stack import REGISTRY, docker, sh, turn

SLIM = """
dpkg --purge tzdata
cd /usr/share
rm -r locale/* man/*/* info/* lintian bash-completion
find doc -type f ! -name copyright -delete
cd /usr/lib/x86_64-linux-gnu
rm -r gconv perl-base/unicore
"""


def slimmed(debian):
    """That image without its manuals, translations and time zones, as one layer."""
    tag = f"{REGISTRY}/base/scaffold:slim"
    with turn("slim"), tempfile.NamedTemporaryFile() as layer:
        if subprocess.run(["docker", "pull", "-q", tag], capture_output=True).returncode == 0:
            return tag
        container = docker("create", "--network=none", debian, "sh", "-ec", SLIM)
        docker("start", "-a", container)
        sh("sh", "-c", f"docker export {container} | igzip -1 >{layer.name}")
        docker("rm", container)
        sh("crane", "append", "-f", layer.name, "-t", bare := f"{tag}-bare")
        path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        settings = ["--set-platform=linux/amd64", "--cmd=/bin/bash", f"--env={path}"]
        sh("crane", "mutate", bare, "-t", tag, *settings)
        docker("pull", "-q", tag)
    return tag
