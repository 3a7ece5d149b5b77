"""The way from a candidate to a pass, with the stand-in of support/gpu.py. That tests all around the
GPU programs, and nothing of what those do on a GPU."""

import os
import re

import pytest

from support.cases import repeats
from support.gpu import HONEST, NVCC, grant_gpu
from support.plant import plant, statuses
from support.proxy import Proxy
from support.signing import Key
from support.stack import derive, make_certificate, unique

NAME = "t-linux-bookworm-cuda13.0-cudnn9"


def test_a_candidate_waits_and_is_promoted_by_a_gpu_engine_over_tls(
    quick, cuda_bases, later, tmp_path
):
    quick.component("user", "useradd -m jenkins", always=True, internal=True)
    # The other checks have tests of their own.
    quick.only_checks("cuda", **dict.fromkeys(["gpu-kernel", "gpu-ptx", "gpu-cudnn"], "gpu"))
    key = Key(quick.home / "ci")
    quick.set(bases=cuda_bases, gpu_attach="cdi", images=[NAME], signing_key={"file": "~/ci.pem"})
    candidate = quick.one("build", "--push", NAME)
    assert candidate["verdict"] == "passed-without-gpu"
    assert {tag.split("-")[0] for tag in quick.published(NAME).tags()} == {"build", "for", "sha256"}
    assert key.cosign("verify", candidate["ref"]).returncode != 0
    held = {f["package"]: f["version"] for f in quick.json("find", "cud*")["images"]}
    assert held["cuda"] == "13.0.2" and held["cudnn"].startswith("9.")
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
    assert key.accepts(image["ref"]) and key.verify(image["ref"])["gpu"] == image["gpu"]


def test_an_image_found_to_hold_cuda_is_a_gpu_image_from_then_on(quick):
    name = "t-linux-bookworm-note"
    quick.component(
        "note", f": {unique()}; mkdir /opt/x; cp -L /usr/lib/*/libz.so.1 /opt/x/libcublas.so.13"
    )
    quick.set(images=[name], gpu_attach="request")
    assert quick.one("build", "--push", name)["verdict"] == "passed-without-gpu"
    assert quick.one("plan")["reason"] == "awaits a GPU" and not quick.published(name).digest(
        "latest"
    )
    assert [job["gpu"] for job in quick.json("matrix", "--format=github", "--changed")["jobs"]] == [
        True
    ]
    quick.set(gpu="off")
    digest = quick.one("build", "--push", name)["digest"]
    again = quick.one("build", "--push", name)
    assert (again["action"], again["verdict"]) == ("none", "passed-without-gpu")
    assert quick.published(name).digest("latest") == quick.json("ref", name)["digest"] == digest
    quick.set(gpu="required")
    assert "a GPU is required" in quick.one("build", "--push", name, status=3)["error"]
    quick.set(gpu="off", fleet=[{"name": "new", "arch": "sm_90"}])
    assert quick.one("plan")["action"] == "test"


@pytest.mark.parametrize(
    "route, device, asked",
    [
        (
            "request",
            "GPU-0a1b",
            {"Driver": "", "DeviceIDs": ["GPU-0a1b"], "Capabilities": [["gpu"]]},
        ),
        ("cdi", None, {"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=all"]}),
        *repeats(
            ("request", None, {"Driver": "", "Count": -1, "Capabilities": [["gpu"]]}),
            ("cdi", 1, {"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=1"]}),
        ),
    ],
)
def test_each_route_asks_as_the_api_wants(ws, engine, cuda_base, tmp_path, route, device, asked):
    grant_gpu(engine, tmp_path)
    ws.set(gpu_attach=route, gpu_device=device)
    assert ws.json("test", cuda_base, "--as", NAME, "--only=gpu-kernel")["gpu"]["route"] == route
    assert engine.seen("containers/create")[-1].asked == {"DeviceRequests": [asked]}


def test_the_devices_route_maps_the_nodes_and_only_the_drivers_files(
    ws, engine, cuda_base, tmp_path
):
    own = ["libcuda.so.1", "libnvidia-pkcs11.so.580.1", "libnvidia-tileiras.so.580.1"]
    others = ["libc.so.6", "libnvidia-container.so.1"]
    for path in ["dev/nvidiactl", "dev/nvidia-caps/nvidia-cap1"] + [
        f"usr/lib64/{n}" for n in own + others
    ]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    grant_gpu(engine, tmp_path)
    ws.env.update(IMGCTL_HOST_ROOT=str(tmp_path), DOCKER_HOST=engine.serve_socket(tmp_path))
    ws.set(gpu_attach="devices", gpu_device=1)
    os.chown(tmp_path / "dev/nvidiactl", -1, 107)
    (doctors,) = [c for c in ws.json("doctor", status=3)["checks"] if c["id"] == "gpu"]
    assert "nvidia-modprobe -u -c=0" in doctors["detail"]
    assert ws.json("test", cuda_base, "--as", NAME, "--only=gpu-kernel")["verdict"] == "passed"
    request = engine.seen("containers/create")[-1]
    assert [each["PathOnHost"] for each in request.asked["Devices"]] == [
        "/dev/nvidiactl",
        "/dev/nvidia-caps/nvidia-cap1",
    ]
    assert request.asked["Binds"] == [
        f"/usr/lib64/{file}:/usr/local/nvidia/lib64/{name}:ro"
        for file, name in [("libcuda.so.1", "libcuda.so"), *zip(own, own, strict=True)]
    ]
    assert request.groups == ["107"]
    assert "CUDA_VISIBLE_DEVICES=1" in request.variables


@pytest.mark.parametrize("gpu, target", [(89, "sm_86"), (87, "sm_87"), (103, "sm_100")])
@pytest.mark.thorough
def test_the_native_kernel_is_one_that_the_gpu_can_run(
    ws, engine, cuda_base, tmp_path, gpu, target
):
    grant_gpu(engine, tmp_path, arch=gpu)
    (result,) = ws.json("test", cuda_base, "--as", NAME, "--only=gpu-kernel")["checks"]
    assert f"for {target} " in result["detail"]


def test_a_rocm_image_gets_amds_devices_and_must_do_the_sum(ws, engine, small_base, tmp_path):
    grant_gpu(engine, tmp_path)
    copy = "COPY hipcc /usr/local/bin/"
    image = derive(
        small_base, copy, "RUN chmod +x /usr/local/bin/hipcc", files={"hipcc": NVCC % HONEST}
    )
    ws.set(gpu_attach="cdi")
    result = ws.json("test", image, "--as", "t-linux-bookworm-rocm5.2", "--only=gpu-rocm")
    assert (result["verdict"], statuses(result)) == ("passed", {"gpu-rocm": "passed"})
    (request,) = engine.seen("containers/create")[-1].asked["DeviceRequests"]
    assert request["DeviceIDs"] == ["amd.com/gpu=all"]


def test_a_failed_check_does_not_hide_what_the_gpu_says(ws, engine, cuda_base, tmp_path):
    grant_gpu(engine, tmp_path)
    result = ws.json(
        "test",
        cuda_base,
        "--as",
        NAME.replace("bookworm", "jammy"),
        "--only=os",
        "--only=gpu-kernel",
        status=1,
    )
    assert statuses(result) == {"os": "failed", "gpu-kernel": "passed"}


@pytest.mark.thorough
def test_a_tester_that_would_not_be_allowed_the_image_is_a_warning(ws, engine, cuda_base, tmp_path):
    grant_gpu(engine, tmp_path)
    image = derive(cuda_base, "ENV NVIDIA_REQUIRE_CUDA=cuda>=13.1")
    result = ws.json("test", image, "--as", NAME, "--only=gpu-kernel", "--only=fleet")
    assert statuses(result) == {"gpu-kernel": "passed", "fleet": "warned"}


@pytest.fixture(scope="session")
def runtime(healthy):
    """It has no compiler for CUDA. The stand-in driver checks PTX with the ptxas that is left, and
    could serve no real run-time library."""
    script = """cp $CUDA/bin/ptxas /opt
    rm -r $CUDA/{bin,nvvm} $CUDA/lib64/libcudart* $LIB/libcudnn* $LIB/libnccl*
    rm $CUDA/lib64/lib{cublas,nvblas}*"""
    return plant(healthy, script, shared="runtime")


def test_an_image_with_no_compiler_does_gpu_work(ws, engine, runtime, tmp_path):
    grant_gpu(engine, tmp_path, program="")
    result = ws.json("test", runtime, "--gpu=required", "--only=gpu-runtime")
    assert (result["verdict"], statuses(result)["gpu-runtime"]) == ("passed", "passed")


@pytest.mark.thorough
def test_a_required_gpu_that_did_no_work_is_status_3(ws, engine, runtime, tmp_path):
    grant_gpu(engine, tmp_path, program="")
    ws.only_checks("libraries", "gpu-imports")
    assert "no check brought proof" in ws.json("test", runtime, "--gpu=required", status=3)["error"]


@pytest.mark.thorough
def test_a_full_gpu_is_the_hosts_fault(ws, engine, runtime, tmp_path):
    grant_gpu(engine, tmp_path, program="", alloc=2)
    assert (
        "a fault of the GPU host"
        in ws.json("test", runtime, "--only=gpu-runtime", status=3)["error"]
    )


@pytest.mark.parametrize(
    "error, status, said",
    [
        ("CUDA error: no kernel image is available", 1, "torch cannot be used: .*no kernel image"),
        *repeats(
            (
                "CUDA out of memory. Tried to allocate 2 MiB",
                3,
                "a fault of the GPU host.*out of memory",
            )
        ),
    ],
)
def test_a_cuda_error_from_torch_is_quoted_and_blamed_rightly(
    ws, engine, runtime, tmp_path, error, status, said
):
    grant_gpu(engine, tmp_path, program="")
    image = plant(
        runtime,
        f"""package torch 'def __getattr__(name): raise RuntimeError("{error}\\n\\n")'
        echo "cuda = '13.0'" >$SITE/torch/version.py""",
    )
    assert re.search(said, ws.json("test", image, "--only=gpu-framework", status=status)["error"])


@pytest.mark.thorough
def test_gpu_work_gets_the_driver_that_the_images_shell_would(ws, engine, runtime, tmp_path):
    """NGC's images put a compat driver in front from a file that every shell reads."""
    grant_gpu(engine, tmp_path, program="")
    image = plant(
        runtime,
        """CODE='extern "C" int cuInit() { return 803; }' library /opt/compat/libcuda.so.1
        echo 'export LD_LIBRARY_PATH=/opt/compat:$LD_LIBRARY_PATH' >/etc/shinit_v2""",
        "ENV ENV=/etc/shinit_v2",
        "ENTRYPOINT []",
    )
    assert (
        "/opt/compat/libcuda.so.1"
        in ws.json("test", image, "--only=gpu-runtime", status=1)["error"]
    )


@pytest.mark.parametrize(
    "program, init, status, verdict, said",
    [
        ('printf "@fact\\tproof\\t1\\n"', 0, 0, "passed-without-gpu", ""),
        (HONEST, 804, 0, "passed-without-gpu", ""),
        (HONEST, 999, 3, None, "a fault of the GPU host"),
        *repeats(
            ("true", 0, 0, "passed-without-gpu", ""),
            (
                "echo cuda-error 222; echo PTX of an unsupported toolchain; false",
                0,
                1,
                "failed",
                "unsupported toolchain",
            ),
            (HONEST, 34, 1, "failed", "stub"),
            ("echo cuda-error 100; echo no device; false", 0, 3, None, "a fault of the GPU host"),
        ),
    ],
)
def test_only_proof_passes_and_the_hosts_faults_give_no_verdict(
    ws, engine, cuda_base, tmp_path, program, init, status, verdict, said
):
    grant_gpu(engine, tmp_path, program, init)
    result = ws.json("test", cuda_base, "--as", NAME, "--only=gpu-ptx", status=status)
    assert result["verdict"] == verdict and said in result.get("error", "")
    assert engine.seen("containers/create")[-1].asked


@pytest.mark.thorough
def test_the_gpu_programs_compile_and_blame_a_missing_driver_on_the_host(
    ws, engine, cuda_base, tmp_path
):
    grant_gpu(engine, tmp_path, program="")
    for only in ("gpu-kernel", "gpu-cudnn"):
        assert "of the GPU host, not of the image: cudaMalloc" in ws.json(
            "test", cuda_base, "--as", NAME, "--only", only, status=3
        )["error"].replace("GPU(Malloc)", "cudaMalloc")
