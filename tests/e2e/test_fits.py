"""What an image needs of a machine: `fits`, and testers that an image was never for."""

import json

import pytest

from support.cases import repeats
from support.fleet import NAME
from support.golden import keeps_fields
from support.gpu import HONEST, grant_gpu, make_driver
from support.plant import plant, statuses
from support.proxy import Answer
from support.stack import derive

CUDA = "t-linux-bookworm-cuda13.0-cudnn9"


def answers(image):
    return {each["name"]: (each["fits"], each["reason"]) for each in image["machines"]}


def test_a_published_image_is_answered_from_its_evidence(for_gpu, front, tmp_path):
    ws = for_gpu
    ws.set(
        registry=front.before(ws.catalog["registry"]),
        images=[*ws.catalog["images"], "u-linux-bookworm"],
    )
    ws.one("build", "--push", NAME)
    ws.env["DOCKER_HOST"] = "unix:///nonexistent"
    pulled = len(front.seen("GET .*/blobs/"))
    ws.set(fleet=[{"name": "t4", "arch": "sm_75", "driver": 535}, {"name": "k80", "arch": "sm_37"}])
    result = ws.json("fits")
    keeps_fields("fits", result)
    built, unbuilt = result["images"]
    assert answers(built) == {"t4": (True, None), "k80": (False, "CUDA 12.2 has dropped sm_37")}
    assert answers(unbuilt)["t4"] == (None, "it is not built yet")
    assert (built["needs"]["driver"], built["needs"]["full_driver"]) == ("525.60.13", "535.54.03")
    assert {"name": "NCCL", "version": "2"} in built["needs"]["contents"]
    assert len(front.seen("GET .*/blobs/")) == pulled and not built["examined"]

    moved = answers(ws.one("fits", "t-*", "--driver=470.82"))
    assert moved["t4"] == (False, "CUDA 12.2 needs driver 525.60.13 or newer, not 470.82")
    assert "cannot compile the PTX" in ws.run("fits", NAME, "--arch=sm_90", "--driver=525").stdout
    ws.env["LD_LIBRARY_PATH"] = str(make_driver(tmp_path / "driver", arch=100))
    assert answers(ws.one("fits", NAME, "--here")) == {
        "Stand-in": (False, "CUDA 12.2 has no code for sm_100")
    }
    assert "not a driver's version" in ws.json("fits", "--driver=12.4", status=2)["error"]


@pytest.fixture(scope="session")
def with_kernels(cuda_base):
    code = "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a"
    script = f"echo '__global__ void k() {{}}' >k.cu; nvcc -shared -Xcompiler -fPIC {code} k.cu -o /opt/libk.so"
    return plant(cuda_base, script, shared="kernels")


def test_any_other_image_is_examined_on_the_spot(ws, with_kernels):
    ws.set(fleet=[{"name": arch, "arch": arch} for arch in ("sm_75", "sm_86", "sm_90", "sm_100")])
    image = ws.one("fits", with_kernels)
    assert [fits for fits, _ in answers(image).values()] == [False, True, True, False]
    assert "libk.so has no code for sm_75, only for sm_80 sm_90a" in answers(image)["sm_75"]
    assert image["examined"] and image["needs"]["driver"] == "580"
    assert image["needs"]["archs"] == ["sm_80", "sm_86", "sm_87", "sm_89", "sm_90"]


FAILS = "echo cuda-error 209; echo no kernel image is available; false"


@pytest.mark.parametrize(
    "program, gpu, said",
    [
        (HONEST, {"version": 12020}, "CUDA 13.0 needs driver 580 or newer, not 535"),
        (FAILS, {"arch": 100}, "libk.so has no code for sm_100"),
        *repeats((HONEST, {"arch": 70}, "CUDA 13.0 has dropped sm_70")),
    ],
    ids=["old driver", "no code", "old GPU"],
)
def test_a_tester_that_the_image_was_never_for_gives_no_verdict(
    ws, engine, with_kernels, tmp_path, program, gpu, said
):
    grant_gpu(engine, tmp_path, program, **gpu)
    result = ws.json("test", with_kernels, "--only=gpu-kernel")
    assert (result["verdict"], statuses(result)) == (
        "passed-without-gpu",
        {"gpu-kernel": "skipped"},
    )
    assert said in result["unsuited"] and "gpu" not in result


@pytest.mark.thorough
def test_the_same_failure_is_the_images_on_a_gpu_that_it_is_for(ws, engine, with_kernels, tmp_path):
    grant_gpu(engine, tmp_path, FAILS)
    assert ws.json("test", with_kernels, "--only=gpu-kernel", status=1)["verdict"] == "failed"


def test_a_driver_older_than_the_toolkit_leaves_out_only_ptx(ws, engine, small_base, tmp_path):
    grant_gpu(engine, tmp_path, version=12020, nvcc="12.4")
    image = derive(
        small_base, "ENV PATH=/usr/local/nvidia/bin:$PATH LD_LIBRARY_PATH=/usr/local/nvidia/lib64"
    )
    only = ["--only=gpu-kernel", "--only=gpu-ptx", "--gpu=required"]
    result = ws.json("test", image, "--as=t-linux-bookworm-cuda12.4", *only)
    assert (result["verdict"], statuses(result)) == (
        "passed",
        {"gpu-kernel": "passed", "gpu-ptx": "skipped"},
    )


def test_a_cuda_too_new_for_the_builders_driver_is_a_candidate(for_gpu, engine, tmp_path):
    grant_gpu(engine, tmp_path, program="", version=11040)
    image = for_gpu.one("build", "--push", NAME)
    assert image["candidate"] and "needs driver 525.60.13" in image["unsuited"]
    assert (
        "never for this GPU"
        in for_gpu.one("build", "--push", "--gpu=required", NAME, status=3)["error"]
    )


@pytest.mark.thorough
def test_a_runtime_that_refuses_the_driver_gives_no_verdict_and_doctor_knows(
    for_gpu, engine, cuda_bases, tmp_path
):
    grant_gpu(engine, tmp_path, program="")
    said = "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.2"

    def refuse(request):
        created = engine.seen("containers/create")[-1]
        if created.asked and created.variables:
            return Answer(500, json.dumps({"message": said}).encode())

    engine.on("POST .*/containers/.*/start", refuse)
    assert said in for_gpu.one("build", "--push", NAME)["unsuited"]

    driver = make_driver(tmp_path / "old", version=12020, release="535.183.01")
    for_gpu.env.update(DOCKER_HOST=engine.serve_socket(tmp_path), LD_LIBRARY_PATH=str(driver))
    for_gpu.set(images=[CUDA])
    (gpu,) = [each for each in for_gpu.json("doctor")["checks"] if each["id"] == "gpu"]
    assert gpu["status"] == "warned" and f"{CUDA}: CUDA 13.0 needs driver 580" in gpu["detail"]
