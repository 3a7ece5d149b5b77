"""Faults from public bug reports, with the real packages, each beside its healthy twin."""

import pytest

from support.plant import assert_caught, examine, statuses
from support.stack import BUILD_SETTINGS, Workspace, derive, docker, inside, make_bases

pytestmark = pytest.mark.slow

NAME = "t-linux-bookworm-cuda12.4-cudnn9-py3.11"
CHECKS = ["imports", "python-requirements", "promised-programs", "libraries", "first-use"]


def pip(packages):
    return f"RUN pip install -q --no-cache-dir --only-binary :all: --cert /ca.crt {packages}"


def conda(packages):
    install = f"micromamba install -qy -r /tmp/m -p /opt/conda --ssl-verify /ca.crt -c conda-forge {packages}"
    return f"RUN {install} && rm -r /tmp/m"


def apt(packages):
    return f"RUN sudo apt-get update -qq && sudo apt-get install -qy --no-install-recommends {packages}"


# name: the check that must fail, what it must say, the lines of the broken image, and those that mend it
CASES = {
    "diffusers under a newer hub": (
        "imports",
        "cached_download.*rules out huggingface-hub 0.26.2",
        [pip("diffusers==0.27.2 huggingface_hub==0.26.2")],
        [pip("huggingface_hub==0.25.2")],
    ),
    "python-magic without its library": (
        "imports",
        "magic cannot be imported: .*libmagic",
        [pip("python-magic")],
        [apt("libmagic1")],
    ),
    "tensorboard without pkg_resources": (
        "imports",
        "the command tensorboard does not start: .*pkg_resources",
        [pip("tensorboard==2.19.0 'setuptools>=82'")],
        [pip("'setuptools<81'")],
    ),
    "open mpi without ssh": (
        "promised-programs",
        "mpirun -n 1 true. fails",
        [conda("'openmpi=4.1.6=h*' mpi4py")],
        [apt("openssh-client")],
    ),
    "an encoder without the capability": (
        "first-use",
        "libnvidia-encode.so.1, which NVIDIA's runtime leaves out",
        [pip("PyNvVideoCodec==2.0.0")],
        ["ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video"],
    ),
    "a wheel's cublas behind the toolkit's folder": (
        "first-use",
        "libcublas.so.12 would load with libcublasLt.so.12 of another release",
        [pip("nvidia-cublas-cu12==12.8.4.1"), "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64"],
        ["ENV LD_LIBRARY_PATH="],
    ),
    "bitsandbytes from before this cuda": (
        "first-use",
        "will look for libbitsandbytes_cuda124.so",
        [pip("--no-deps bitsandbytes==0.43.0")],
        [pip("--no-deps bitsandbytes==0.45.5")],
    ),
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    ws = Workspace(
        tmp_path_factory.mktemp("w"), bases=make_bases("12.4", "9"), build=BUILD_SETTINGS
    )
    with open(BUILD_SETTINGS["ca_file"]) as authorities:
        files = {"ca.crt": authorities.read()}
    return derive(ws.one("build", NAME)["id"], "COPY ca.crt /", files=files)


@pytest.mark.parametrize("case", CASES)
def test_a_reported_fault_is_caught_and_its_twin_passes(ws, base, case):
    only, said, lines, mending = CASES[case]
    broken = derive(base, *lines)
    assert_caught(ws, broken, only, said)
    twin = derive(broken, *mending)
    # bitsandbytes is without its torch.
    checks = [only] if "--no-deps" in lines[0] else CHECKS
    assert set(statuses(examine(ws, twin, checks, 0)).values()) <= {"passed", "skipped"}
    docker("rmi", twin, broken)


def test_the_real_cufile_is_quiet(ws, base):
    move = "cp -a /opt/conda/targets/*/lib/libcufile* /usr/local/cuda/lib64/ && ldconfig"
    image = derive(base, conda("--no-deps libcufile=1.9"), f"RUN sudo sh -c '{move}'")
    assert "rdma" in inside(image, "ls /usr/local/cuda/lib64")
    assert statuses(examine(ws, image, ["libraries"], 0)) == {"libraries": "passed"}


def test_ssh_gives_a_command_and_a_login_the_images_programs(base):
    script = """ssh-keygen -qN '' -f ~/.ssh/id_rsa && cp ~/.ssh/id_rsa.pub ~/.ssh/authorized_keys
        sudo mkdir -p /run/sshd && sudo /usr/sbin/sshd
        ssh='ssh -qo StrictHostKeyChecking=no 127.0.0.1'
        $ssh 'command -v nvcc python'; echo 'command -v nvcc python' | $ssh bash -l"""
    found = inside(derive(base, apt("openssh-server"), "RUN mkdir -m 700 ~/.ssh"), script)
    assert found.split() == ["/usr/local/cuda/bin/nvcc", "/opt/conda/bin/python"] * 2


def build(ws, name, status=0, **entry):
    ws.set(bases=make_bases("12.4"), build=BUILD_SETTINGS, images=[{"name": name, **entry}])
    return ws.one("build", name, status=status)


def test_our_open_mpi_4_starts_without_ssh(ws):
    image = build(ws, "t-linux-bookworm-openmpi4.1")
    assert inside(image["id"], "! command -v ssh && mpirun -n 1 echo ran") == "ran"


def test_faster_whisper_needs_cublas_in_the_toolkit(ws):
    name, entry = "t-linux-bookworm-cuda12.4-py3.11", {"pip": ["faster-whisper"]}
    assert "opens libcublas.so.12" in build(ws, name, 1, toolkit=["cudart"], **entry)["error"]
    assert build(ws, name, toolkit=["cudart", "cublas"], **entry)["verdict"] != "failed"


def test_a_clang_that_the_entry_allows_passes(ws):
    image = build(ws, "t-linux-bookworm-cuda12.4-clang18", allow=["clang-too-new"])
    assert image["verdict"] == "passed-without-gpu"
