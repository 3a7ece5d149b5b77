"""The way from a candidate to a pass. The GPU here is a stand-in: a proxy grants the engine's device
requests by mounting a made-up driver, and an nvcc whose programs do the GPU's sum in the shell.
That tests all around the GPU programs, and nothing of what those do on a GPU."""

import json
import os

import pytest

from support.proxy import Answer, Proxy
from support.stack import containers, make_certificate, sh

NAME = "t-linux-bookworm-cuda12.4-cudnn9"
DRIVER = """#include <stdio.h>
int cuInit(unsigned f) { return INIT; }
int cuDeviceGetName(char *name, int size, int d) { return snprintf(name, size, "Stand-in") < 0; }
int cuDeviceGetAttribute(int *value, int which, int d) { *value = which == 75 ? 9 : 0; return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }"""
NVCC = """#!/bin/sh
[ "$1" != --help ] || exec echo "'sm_80' 'sm_90' 'sm_100'"
while [ "$1" != -o ]; do shift; done
cat >"$2" <<'PROGRAM'
#!/bin/sh
%s
PROGRAM
chmod +x "$2"
"""
HONEST = '[ $# = 1 ] || exit 0; s=0; for i in $(seq 0 255); do s=$((s + ($1 + i) * ($1 + i) % 65521)); done; printf "@fact\\tproof\\t$s\\n"'


def grant_gpu(proxy, folder, program=HONEST, init=0):
    sh(
        "gcc",
        "-shared",
        "-fPIC",
        f"-DINIT={init}",
        "-xc",
        "-",
        "-o",
        folder / "libcuda.so.1",
        input=DRIVER,
    )
    (folder / "nvcc").write_text(NVCC % program)
    (folder / "nvcc").chmod(0o755)

    def attach(request):
        body = json.loads(request.body)
        host = body["HostConfig"]
        request.asked = {
            key: host.pop(key) for key in ("DeviceRequests", "Devices", "Binds") if key in host
        }
        if request.asked:
            host["Binds"] = [
                f"{folder}/libcuda.so.1:/usr/local/nvidia/lib64/libcuda.so.1",
                f"{folder}/nvcc:/usr/local/nvidia/bin/nvcc",
            ]
            request.body = json.dumps(body).encode()

    # Podman is never sent device requests, so the proxy passes for Docker before any engine.
    proxy.on("/_ping", Answer(headers={"Api-Version": "1.41"}))
    proxy.on("POST .*/containers/create", attach)


def test_a_candidate_waits_and_is_promoted_by_a_gpu_engine_over_tls(
    quick, cuda_bases, later, tmp_path
):
    quick.component("user", "useradd -m jenkins", always=True, internal=True)
    # The other checks have tests of their own.
    quick.write(
        "images/checks/checks.tsv",
        "id\tneeds\tseconds\ncuda\tcuda\t60\ngpu-kernel\tgpu\t60\ngpu-ptx\tgpu\t60\ngpu-cudnn\tgpu\t60\n",
    )
    quick.set(bases=cuda_bases, gpu_attach="cdi")
    candidate = quick.one("build", "--push", NAME)
    assert candidate["verdict"] == "passed-without-gpu"
    assert [tag[:6] for tag in quick.published(NAME).tags()] == ["build-"]
    assert quick.one("plan", NAME)["reason"] == "awaits a GPU"
    assert "checks" not in quick.one("build", "--push", NAME)
    assert quick.json("ref", "--candidate", NAME)["ref"] == candidate["ref"]

    gpu_host = later(Proxy(os.environ["DOCKER_HOST"], tls=make_certificate(tmp_path)))
    grant_gpu(gpu_host, tmp_path)
    quick.set(
        gpu="required", test_engine={"host": f"tcp://{gpu_host.host}", "cert_path": str(tmp_path)}
    )
    image = quick.one("build", "--push", "--no-build", NAME)
    assert (image["verdict"], image["gpu"]["name"], image["gpu"]["arch"]) == (
        "passed",
        "Stand-in",
        "sm_90",
    )
    assert quick.published(NAME).digest("latest") == candidate["digest"] and not gpu_host.seen(
        "/build"
    )


@pytest.mark.parametrize(
    "route, asked",
    [
        ("request", {"DeviceRequests": [{"Driver": "", "Count": -1, "Capabilities": [["gpu"]]}]}),
        ("cdi", {"DeviceRequests": [{"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=all"]}]}),
    ],
)
def test_each_route_asks_as_the_api_wants(ws, engine, cuda_base, tmp_path, route, asked):
    grant_gpu(engine, tmp_path)
    ws.set(gpu_attach=route)
    assert ws.json("test", cuda_base, "--as", NAME, "--only=gpu-kernel")["gpu"]["route"] == route
    assert engine.seen("containers/create")[-1].asked == asked


def test_the_devices_route_maps_the_nodes_and_only_the_drivers_files(ws, cuda_base, tmp_path):
    """The real engine is asked for this machine's /dev/nvidiactl, and says that there is none."""
    for path in ["dev/nvidiactl", "usr/lib64/libcuda.so.1", "usr/lib64/libc.so.6"]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine has a GPU")
    ws.env["IMGCTL_HOST_ROOT"] = str(tmp_path)
    ws.set(gpu_attach="devices", gpu="required")
    before = containers()
    assert "/dev/nvidiactl" in ws.json("test", cuda_base, "--as", NAME, status=3)["error"]
    assert containers() == before


@pytest.mark.parametrize(
    "program, init, status, verdict, said",
    [
        ("true", 0, 0, "passed-without-gpu", ""),
        ('printf "@fact\\tproof\\t1\\n"', 0, 0, "passed-without-gpu", ""),
        (
            "echo cuda-error 222; echo PTX of an unsupported toolchain; false",
            0,
            1,
            "failed",
            "unsupported toolchain",
        ),
        (HONEST, 804, 1, "failed", "error 804"),
        (HONEST, 34, 1, "failed", "stub"),
        (HONEST, 999, 3, None, "a fault of the GPU host"),
        ("echo cuda-error 100; echo no device; false", 0, 3, None, "a fault of the GPU host"),
    ],
)
def test_only_proof_passes_and_the_hosts_faults_give_no_verdict(
    ws, engine, cuda_base, tmp_path, program, init, status, verdict, said
):
    grant_gpu(engine, tmp_path, program, init)
    result = ws.json("test", cuda_base, "--as", NAME, "--only=gpu-ptx", status=status)
    assert result["verdict"] == verdict and said in result.get("error", "")
    assert engine.seen("containers/create")[-1].asked


def test_the_gpu_programs_compile_and_blame_a_missing_driver_on_the_host(
    ws, engine, cuda_base, tmp_path
):
    grant_gpu(engine, tmp_path)
    engine.on(
        "POST .*/containers/create",
        lambda r: setattr(r, "body", r.body.replace(b"/usr/local/nvidia/bin/nvcc", b"/unused")),
    )
    for only in ("gpu-kernel", "gpu-cudnn"):
        assert "of the GPU host, not of the image: cudaMalloc" in ws.json(
            "test", cuda_base, "--as", NAME, "--only", only, status=3
        )["error"].replace("GPU(Malloc)", "cudaMalloc")
