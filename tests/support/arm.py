"""Bases for two platforms: a real one under QEMU, and one whose arm64 half only says that it is."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.bases import publish_system
from support.oci import Repository
from support.stack import BUILD, REGISTRY, ROOT, sh, unique

BINFMT = Path("/proc/sys/fs/binfmt_misc")


def join(place, amd64, arm64):
    """Publishes the two images as the index PLACE:12."""
    sh("crane", "index", "append", "-m", amd64, "-m", arm64, "-t", f"{place}:12")
    return place


def pretend(ws, image):
    """Gives a workspace the image as its base, for arm64 too. Returns that base's repository.

    It needs no emulator, since both halves hold this machine's programs. Most checks would notice."""
    place = f"{REGISTRY}/{unique()}/debian"
    sh("crane", "mutate", image, "--set-platform", "linux/arm64", "-t", f"{place}:arm64")
    ws.env["IMGCTL_PROBE"] = str(BUILD / "imgprobe")
    ws.only_checks("os")
    ws.set(bases={**ws.catalog["bases"], "debian": place})
    return join(place, image, f"{place}:arm64")


@contextmanager
def qemu():
    """Has the kernel run arm64 programs, and leaves the machine as it found it."""
    was_mounted = (BINFMT / "register").exists()
    if not was_mounted:
        sh("mount", "-t", "binfmt_misc", "binfmt_misc", BINFMT)
    rule = BINFMT / "qemu-aarch64"
    was_registered = rule.exists()
    if not was_registered:
        (BINFMT / "register").write_text(Path("/usr/lib/binfmt.d/qemu-aarch64.conf").read_text())
    try:
        yield
    finally:
        if not was_registered:
            rule.write_text("-1")
        if not was_mounted:
            sh("umount", BINFMT)


def make_bases(bases):
    """Debian's own arm64 system, and conda-forge's micromamba for it. Needs qemu()."""
    place = f"{REGISTRY}/base/both"
    both = {"debian": f"{place}/debian", "micromamba": f"{place}/micromamba:12"}
    if Repository(f"{place}/micromamba").digest("12"):
        return both
    with tempfile.TemporaryDirectory() as folder:
        mirror = sh("bash", "-c", '. "$0"; debian_mirror', ROOT / "scripts/lib/common.sh")
        root = f"{folder}/root.tar"
        sh(
            "mmdebstrap",
            "--variant=minbase",
            "--arch=arm64",
            "bookworm",
            root,
            f"deb {mirror} bookworm main",
        )
        publish_system(root, f"{place}/debian:arm64", "linux/arm64")
        join(f"{place}/debian", f"{bases['debian']}:12", f"{place}/debian:arm64")

        sh(
            *"micromamba create -y -c conda-forge --platform linux-aarch64 --no-deps micromamba -p".split(),
            f"{folder}/env",
        )
        sh("tar", "-C", f"{folder}/env", "-cf", root, "bin")
        publish_system(root, f"{place}/micromamba:arm64", "linux/arm64")
        join(f"{place}/micromamba", bases["micromamba"], f"{place}/micromamba:arm64")
    return both
