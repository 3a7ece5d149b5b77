"""`fits` against NVIDIA's cuobjdump, on the real GPU builds of support/corpus.py."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import corpus
from support.stack import derive, docker

pytestmark = [pytest.mark.slow, pytest.mark.corpus]

GPUS = [60, 70, 75, 80, 86, 89, 90, 100, 103, 120]
NVIDIAS = r"/nvidia/|/targets/|/lib(cu|nv|nccl|npp)(blas|dnn|fft|rand|solver|sparse|tensor|dss|pti|file|shmem|rtc|jpeg|\.)"


def dump(image, pattern):
    """path -> the targets that cuobjdump lists, for each library that has any."""
    tool = Path(shutil.which("cuobjdump")).resolve()
    script = f"""find {corpus.ENVIRONMENT} -type f -name '*.so*' | grep -Ev '{pattern}' | while read -r file; do
        grep -qa nv_fatbin "$file" && echo "@$file" && /cuobjdump -lelf -lptx "$file"; done 2>&1"""
    command = ["docker", "run", "--rm", "--network=none", "-v", f"{tool}:/cuobjdump", image]
    listed = subprocess.run([*command, "sh", "-c", script], capture_output=True, text=True).stdout
    found = {}
    for part in ("\n" + listed).split("\n@")[1:]:
        if "Support for 'sm_35' has been removed" in part:  # It stops there.
            continue
        kinds = re.findall(r"sm_(\d+)([af]?)\.(cubin|ptx)", part)
        found[part.split("\n")[0]] = {
            (kind == "ptx", int(arch), suffix) for arch, suffix, kind in kinds
        }
    return {path: targets for path, targets in found.items() if targets}


def runs(targets, gpu):
    """NVIDIA's rules: machine code runs within its generation, plain PTX on all that came later."""
    return any(
        arch == gpu
        or (arch < gpu and suffix != "a" and (arch // 10 == gpu // 10 or (ptx and not suffix)))
        for ptx, arch, suffix in targets
    )


def read_build(build):
    """cuobjdump names the machine code for a family as it does plain code."""
    words = re.findall(r"(sm|compute)_(\d+)([af]?)", build)
    return {(kind == "compute", int(arch), suffix.strip("f")) for kind, arch, suffix in words}


@pytest.mark.parametrize("name", corpus.CORPUS)
def test_fits_agrees_with_cuobjdump(ws, name):
    image = derive(corpus.make_tools(), *corpus.CORPUS[name].lines)
    try:
        ws.set(fleet=[{"name": str(gpu), "arch": f"sm_{gpu}"} for gpu in GPUS])
        answer, truth = ws.one("fits", image), dump(image, NVIDIAS)
    finally:
        docker("rmi", image)
    needs = answer["needs"]
    assert needs["driver"] == {"cu11": "450.80.02", "cu12": "525.60.13", "cu13": "580"}[name[-4:]]
    read = {code["file"]: code["builds"] for code in needs["code"] if code["file"] in truth}
    for path, builds in read.items():
        dumped = {(ptx, arch, suffix.strip("f")) for ptx, arch, suffix in truth[path]}
        assert dumped in map(read_build, builds.split("|")), path
    assert read or not truth

    passed_over = set()
    for machine in answer["machines"]:
        gpu, reason = int(machine["name"]), machine["reason"] or ""
        lacking = {Path(path).name for path, targets in truth.items() if not runs(targets, gpu)}
        if machine["fits"]:
            passed_over |= lacking
        elif re.match(r"\S+\.so", reason):
            assert reason.split()[0] in lacking
    print(
        name,
        len(truth),
        "files;",
        needs["archs"],
        "; optional or one of several:",
        sorted(passed_over),
    )
    largest = max(truth, key=lambda path: len(truth[path]), default="")
    assert Path(largest).name not in passed_over
