"""A package from source is compiled once, in the devel twin, and any image that matches takes it."""

import json
import os
import re
import shutil
import subprocess

import pytest

from support.bases import installing, shared_base
from support.projects import Git, add_sdist, source, uv, write_all
from support.servers import Index
from support.signing import Key
from support.stack import BUILD_SETTINGS, REGISTRY, derive, docker, inside, make_bases, sh, unique

RUNTIME = "c-linux-bookworm-cuda13.0-py3.11-runtime"
DEVEL = "c-linux-bookworm-cuda13.0-py3.11"
CALLED = "the compiler is called"
slow, thorough = pytest.mark.slow, pytest.mark.thorough

# What a build can see: the compiler, torch, the architectures, other packages and the network.
LOOK = """import importlib.util, os, socket, subprocess, torch
    print("[1/2] step")
    return dict(nvcc=subprocess.check_output(["nvcc"], text=True).strip(), torch=torch.VERSION,
        archs=os.environ["TORCH_CUDA_ARCH_LIST"], jobs=int(os.environ["MAX_JOBS"]),
        others=[name for name in ("unrelated", "under") if importlib.util.find_spec(name)],
        network=[name for _, name in socket.if_nameindex() if name.startswith(("e", "docker"))])"""


def make_devel(base, place, release):
    script = f"#!/bin/sh\necho {CALLED} >&2\necho {release}\n"
    steps = ["COPY nvcc /usr/bin/", "RUN chmod +x /usr/bin/nvcc"]
    derive(base, *steps, files={"nvcc": script}, tag=f"{place}:13.0.2-devel-debian12", push=True)


def machine(arch):
    return {"name": arch, "arch": arch, "driver": "580.65.06", "gate": False}


@pytest.fixture
def bench(quick, near_conda, small_base, later):
    """Its nvcc only says that it was called, and its torch only has a version."""
    ws, place = quick, f"{REGISTRY}/{unique()}/cuda"
    derive(small_base, "ENV CUDA_VERSION=13.0.2", tag=f"{place}:13.0.2-runtime-debian12", push=True)
    make_devel(small_base, place, "first")
    ws.keep_own_cache()
    ws.only_checks("imports")
    ws.index = later(Index())
    for name in ("under", "needed", "ninja", "setuptools"):
        ws.index.add(name, "1")
    for version in "12":
        ws.index.add("torch", version, "under")
        ws.index.add("unrelated", version)
    write_all(ws, "kernels", source("kernels", "1", "needed", build=LOOK))
    defaults = {**ws.catalog["defaults"], "pip_index": f"{ws.index.url}/simple"}
    bases = {**ws.catalog["bases"], "cuda": place}
    ws.set(bases=bases, defaults=defaults, pin_packages=True, gpu="off", fleet=[machine("sm_90")])
    ws.made = []

    def entry(name=RUNTIME, pip=("torch==1", "unrelated==1"), **more):
        return {"name": name, "pip": list(pip), "compile": ["./kernels"], **more}

    def publish(*entries):
        """Returns how often the compiler was called."""
        ws.set(images=list(entries))
        ws.run("lock")
        done = ws.run("--json", "build", "--push", "--all")
        ws.images, ws.said = json.loads(done.stdout)["images"], done.stderr
        ws.made += [each["id"] for each in ws.images if each.get("id")]
        logs = [open(each["log"]).read() for each in ws.images if each.get("log")]
        return sum(log.count(CALLED) for log in logs)

    ws.entry, ws.publish = entry, publish
    return ws


def built(image, name="kernels", member="BUILT"):
    return json.loads(
        inside(image["id"], f"python -c 'import json, {name}; print(json.dumps({name}.{member}))'")
    )


def forget(ws):
    """All but the registry."""
    shutil.rmtree(ws.home / ".cache")
    while ws.made:
        docker("rmi", "-f", ws.made.pop())


def test_a_wheel_is_compiled_once_in_the_twin_and_under_what_can_change_it(bench):
    ws = bench
    assert ws.publish(ws.entry()) == 1
    seen = built(ws.images[0])
    assert 1 <= seen.pop("jobs") <= os.cpu_count() and "compile kernels: 1/2" in ws.said
    assert seen == {
        "nvcc": "first",
        "torch": "1",
        "archs": "9.0",
        "others": ["under"],
        "network": [],
    }
    assert (
        inside(ws.images[0]["id"], "command -v nvcc; ls /etc/sudoers.d; python -c 'import needed'")
        == ""
    )

    assert ws.publish(ws.entry(pip=["torch==1", "unrelated==2"])) == 0

    def reason():
        return ws.one("plan", RUNTIME)["reason"]

    ws.write("kernels/build/left-over.o", "")
    assert reason() == "up to date"
    ws.set(fleet=[machine("sm_90"), machine("sm_80")])
    assert reason() == "wheel of kernels changed"
    ws.set(fleet=[machine("sm_90")])
    ws.write("kernels/more.cu", "")
    assert reason() == "wheel of kernels changed"


@thorough
def test_each_thing_that_can_change_a_wheel_compiles_it_once(bench, small_base):
    ws = bench
    assert ws.publish(ws.entry(), ws.entry(DEVEL)) == 1
    forget(ws)
    assert ws.publish(ws.entry(pip=["torch==1", "unrelated==2"], env={"MAX_JOBS": "7"})) == 0
    newer = ws.entry(pip=["torch==2"], env={"MAX_JOBS": "7"})
    assert ws.publish(newer) == 1 and built(ws.images[0])["torch"] == "2"
    assert built(ws.images[0])["jobs"] == 7
    ws.write("kernels/more.cu", "")
    assert ws.publish(newer) == 1
    ws.set(fleet=[machine("sm_90"), machine("sm_86")])
    assert ws.publish(newer) == 1 and built(ws.images[0])["archs"] == "8.6;9.0"
    make_devel(small_base, ws.catalog["bases"]["cuda"], "second")
    assert ws.publish(newer) == 0
    ws.run("lock", "--update", RUNTIME)
    assert ws.publish(newer) == 1 and built(ws.images[0])["nvcc"] == "second"
    ws.set(defaults={**ws.catalog["defaults"], "conda_channels": []})
    assert ws.publish(newer) == 0
    assert ws.publish({**newer, "name": RUNTIME.replace("3.11", "3.12")}) == 1


@thorough
def test_a_wheel_follows_the_parents_files_and_nvidias_wheels(bench):
    ws, parent = bench, "p-linux-bookworm-cuda13.0-py3.11"
    for version in "12":
        ws.index.add("nvidia_nccl_cu13", version)

    def publish(header, nccl):
        ws.write("x.h", header)
        child = ws.entry(DEVEL, ["torch==1", f"nvidia-nccl-cu13=={nccl}"], **{"from": parent})
        return ws.publish({"name": parent, "files": {"/usr/local/include/x.h": "x.h"}}, child)

    assert [publish("a", 1), publish("b", 1), publish("b", 2)] == [1, 1, 1]


@thorough
def test_a_wheel_that_another_key_has_pushed_is_not_used(bench):
    ws = bench
    for name in ("theirs", "ours"):
        Key(ws.home / name)
        ws.set(signing_key={"file": f"~/{name}.pem"})
        assert ws.publish(ws.entry()) == 1
        forget(ws)
    assert "the key has not signed it" in ws.said
    assert ws.publish(ws.entry(pip=["torch==1"])) == 0
    ws.run("gc", "--min-age=0s")
    forget(ws)
    assert ws.publish(ws.entry()) == 0


@thorough
def test_a_failure_opens_in_the_shell_with_no_network(bench):
    ws = bench
    write_all(ws, "kernels", source("kernels", build="return open('/missing').read()"))
    ws.set(images=[ws.entry()])
    ws.run("lock")
    failed = ws.one("build", RUNTIME, status=1)
    assert "step 'compile kernels' failed" in failed["error"] and "/missing" in failed["error"]
    shell = ws.start("shell", RUNTIME, stdin=subprocess.PIPE)
    out, _ = shell.communicate("nvcc; ls /sys/class/net; touch /missing; again; ls /solved/*")
    assert "first\n" in out and "eth" not in out and out.endswith("kernels-1-py3-none-any.whl\n")


@thorough
@pytest.mark.parametrize("builder", ["buildkit", "classic"])
def test_a_requirement_a_commit_and_a_source_that_must_be_asked(
    bench, small_base, later, tmp_path, builder
):
    """Only the twin has git."""
    ws = bench
    make_devel(
        shared_base("git", small_base, installing("git")), ws.catalog["bases"]["cuda"], "first"
    )
    ws.set(build={**BUILD_SETTINGS, "builder": builder})
    ws.index.add("both", "2", code="BUILT = 'from a wheel'")
    ws.index.add("tool", "5")
    add_sdist(
        ws.index,
        "both",
        "2",
        source("both", "2", build="import tool; return tool.VERSION", tools=["tool"]),
    )
    git = later(Git(tmp_path / "git"))
    commit = git.commit(source("shy", "4", "needed", build=LOOK, is_static=False))
    entry = ws.entry(compile=["both<3", f"git+{git.remote}@main"])
    ws.publish(entry)
    assert built(ws.images[0], "both") == "5" and built(ws.images[0], "shy")["torch"] == "1"
    assert (
        inside(ws.images[0]["id"], "pip freeze | grep -c -e needed -e tool; command -v git; :")
        == "1"
    )

    git.commit({"README": ""})
    ws.index.add("tool", "6")
    assert (
        ws.publish({**entry, "pip": ["torch==1"]}) == 0 and ws.said.count("compiled already") == 2
    )
    assert commit in (ws.path / "images/catalog.lock.json").read_text()


@thorough
@pytest.mark.parametrize("how", ["unlocked", "child", "shell", "rendered"])
def test_other_ways_to_an_image_compile_too(bench, tmp_path, how):
    ws, entries = bench, [bench.entry()]
    if how == "unlocked":
        ws.set(pin_packages=False)
    if how == "child":
        child = {"name": "kid-linux-bookworm", "from": RUNTIME, "compile": ["./kernels"]}
        entries = [ws.entry(compile=[]), child]
    if how == "shell":
        lines = ["FROM base", "USER root", 'SHELL ["bash", "-c"]', "@COMPONENTS@", "@ENVIRONMENT@"]
        ws.write("Dockerfile.base", "\n".join([*lines, "USER jenkins"]))
    assert ws.publish(*entries) == 1
    image = ws.images[-1]
    if how == "rendered":
        ws.run("render", RUNTIME, "-o", tmp_path / "plain")
        image = {"id": docker("build", "-q", "--network=host", tmp_path / "plain")}
    assert built(image)["torch"] == "1"
    assert ws.publish(*entries) == 0 and ws.images[-1]["action"] == "none"


@thorough
def test_a_projects_settings_reach_the_build_and_its_cuda_is_held_to_the_name(bench):
    ws = bench
    build = "import os, needed; return [os.environ['MODE'], needed.VERSION]"
    add_sdist(ws.index, "ext", "1", source("ext", build=build))
    ws.index.add("torch", "3+cu128")
    manifest = f"""[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"
        dependencies = ["ext", "needed", "torch==3+cu128"]
        [tool.uv]\nindex = [{{ url = "{ws.index.url}/simple", default = true }}]
        extra-build-dependencies = {{ ext = [{{ requirement = "needed", match-runtime = true }}] }}
        extra-build-variables = {{ ext = {{ MODE = "a b" }} }}
        config-settings-package = {{ ext = {{ speed = "fast" }} }}"""
    ws.write("app/pyproject.toml", manifest)
    uv(ws.path / "app", "lock")
    entry = {"name": RUNTIME, "requirements": "app/uv.lock"}
    ws.set(images=[entry])
    assert "has torch 3+cu128, but the name says CUDA 13.0" in ws.one("lock", status=2)["detail"]
    ws.publish({**entry, "allow": ["lock-for-cuda"]})
    assert built(ws.images[0], "ext") == ["a b", "1"]
    assert built(ws.images[0], "ext", "SETTINGS") == {"speed": "fast"}


SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="kernels", version="0.1", packages=["kernels"], install_requires=["torch"],
      ext_modules=[CUDAExtension("kernels._C", ["add.cu"])], cmdclass={"build_ext": BuildExtension})
"""
KERNEL = """#include <torch/extension.h>
__global__ void add_one(float *x) { x[threadIdx.x] += 1; }
void launch(torch::Tensor x) { add_one<<<1, x.numel()>>>(x.data_ptr<float>()); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("launch", &launch); }
"""


@slow
def test_real_nvcc_compiles_a_torch_extension_for_a_runtime_image(ws, cuda_bases):
    make_bases("13.0", options=["--flavour", "runtime"])
    files = {
        "setup.py": SETUP,
        "add.cu": KERNEL,
        "kernels/__init__.py": "import torch\nfrom ._C import launch",
    }
    write_all(ws, "kernels", files)
    ws.set(
        registry=f"{REGISTRY}/{unique()}", build=BUILD_SETTINGS, bases=cuda_bases, pin_packages=True
    )
    ws.set(gpu="off", fleet=[machine("sm_90")])

    def nvcc_calls(*pip):
        ws.set(
            images=[
                {"name": RUNTIME, "pip": ["torch==2.11.0", "numpy", *pip], "compile": ["./kernels"]}
            ]
        )
        ws.run("lock")
        image = ws.one("build", "--push", RUNTIME)
        assert image["verdict"] == "passed-without-gpu"
        assert inside(image["id"], "command -v nvcc gcc git sudo; python -c 'import kernels'") == ""
        return re.findall(r"bin/nvcc .*-gencode=(\S+)", sh("cat", image["log"]))

    assert nvcc_calls() == ["arch=compute_90,code=sm_90"]
    assert nvcc_calls("idna") == []
