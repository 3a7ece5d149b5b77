"""Promotion by every machine of the fleet. The drivers are the stand-ins of support/fleet.py."""

import json
import os
import signal

import pytest

from support.cases import repeats
from support.fleet import NAME, Machine, reasons, write_gpu_image
from support.gpu import grant_gpu
from support.oci import Repository
from support.pages import Site
from support.proxy import Proxy
from support.signing import Key
from support.stack import until

NO_ENGINE = "unix:///nonexistent/docker.sock"


def tags(ws, kind):
    return [tag for tag in ws.published(NAME).tags() if tag.startswith(kind + "-")]


def without_engine(ws, *arguments, status=0):
    """The machines' own scripts still reach theirs."""
    ws.env.update(DOCKER_HOST=NO_ENGINE, THEIR_ENGINE=os.environ["DOCKER_HOST"])
    try:
        return ws.one(*arguments, status=status)
    finally:
        ws.env["DOCKER_HOST"] = os.environ["DOCKER_HOST"]


def test_latest_moves_after_the_last_machine_and_a_new_driver_tests_only_that(for_gpu, tmp_path):
    ws, key = for_gpu, Key(for_gpu.home / "ci")
    ws.env["CI_KEY"] = (ws.home / "ci.pem").read_text()
    t4, h100 = Machine(tmp_path, "t4"), Machine(tmp_path, "h100", arch=80)
    for each in (t4, h100):
        each.behave(before='[ -z "$CI_KEY" ] || exit; DOCKER_HOST=${THEIR_ENGINE:-$DOCKER_HOST}')
    excused = {"name": "b200", "arch": "sm_100", "gate": False, "test": t4.entry()["test"]}
    ws.write("data/word", "own\n")
    script = "read word <word; [ $word = own ]; echo >$HOME/.cache"
    own = {"id": "own", "run": script, "files": "data", "gpu": True}
    ws.set(
        fleet=[t4.entry(), h100.entry(), excused],
        signing_key={"env": "CI_KEY"},
        defaults={"checks": [own, {"id": "other", "run": "[ ! -e word ]", "gpu": True}]},
    )
    image = ws.one("build", "--push", NAME)
    assert (image["verdict"], image["awaits"]) == ("passed-without-gpu", ["h100"])
    assert reasons(image)["h100"] == "its GPU is sm_80, not sm_90" and image["candidate"]
    done = {c["id"]: c for c in image["checks"] if c.get("machine") == "t4"}
    assert {id: c["status"] for id, c in done.items()} == dict.fromkeys(
        ["gpu-runtime", "gpu-cublas", "gpu-nccl", "own", "other"], "passed"
    )
    assert "fp32, fp16" in done["gpu-cublas"]["detail"] and "bf16" not in str(done)
    assert not ws.published(NAME).digest("latest") and len(tags(ws, "on")) == 1
    assert key.cosign("verify", image["ref"]).returncode != 0
    assert ws.one("plan")["reason"] == "awaits h100"
    (job,) = ws.json("matrix", "--format=github", "--changed")["jobs"]
    assert job["machine"] == "h100" and ws.json("gc", "--apply")["kits"] == []
    assert ws.json("ref", "--checked", NAME)["ref"] == image["ref"]

    h100.install()
    passed = without_engine(ws, *job["command"][1:])
    assert (passed["verdict"], passed["awaits"]) == ("passed", [])
    assert ws.published(NAME).digest("latest") == image["digest"] and key.accepts(image["ref"])
    verdict = key.verify(image["ref"])
    assert [(m["machine"], m["gpu"]["driver_version"]) for m in verdict["machines"]] == [
        ("t4", "535.183.01"),
        ("h100", "570.124.06"),
    ]
    assert any(c.get("machine") == "h100" and "bf16" in c["detail"] for c in verdict["checks"])
    fits = {m["name"]: (m["fits"], m["proven"]) for m in without_engine(ws, "fits")["machines"]}
    assert fits == {"t4": (True, True), "h100": (True, True), "b200": (False, False)}

    ws.set(fleet=[t4.entry(driver="570"), h100.entry(), excused])
    waiting = ws.one("build", "--push", NAME)
    assert reasons(waiting)["t4"] == "its driver is 535.183.01, not 570"
    t4.install(release="570.86.10", version=12080)
    assert ws.one("build", "--push", NAME)["verdict"] == "passed"
    assert (t4.visits(), h100.visits()) == (3, 2)
    assert len(ws.json("gc", "--apply")["kits"]) > 0 and tags(ws, "kit") == []
    assert key.accepts(image["ref"]) and ws.one("plan")["action"] == "none"


def test_a_wrong_number_fails_the_image_and_stops_the_other_machines(for_gpu, tmp_path):
    t4, h100 = Machine(tmp_path, "t4", wrong=1), Machine(tmp_path, "h100")
    h100.behave(before="exec sleep 100")
    for_gpu.set(fleet=[t4.entry(), h100.entry()])
    image = for_gpu.one("build", "--push", NAME, status=1)
    assert "on t4: the check 'gpu-runtime' failed: the GPU gave" in image["error"]
    assert "--only gpu-runtime --build" in image["reproduce"]
    assert len(tags(for_gpu, "fail")) == 1 and not for_gpu.published(NAME).digest("latest")
    assert for_gpu.one("plan")["action"] == "build"


def test_a_machine_in_trouble_is_awaited_and_fails_nothing(for_gpu, tmp_path):
    ws = for_gpu
    t4, a100, h100 = (Machine(tmp_path, name) for name in ("t4", "a100", "h100"))
    t4.behave(before="trap 'echo >stopped; exit' TERM; sleep 100 & wait")
    a100.install(wrong=1, free=100)
    h100.behave(after="sed 3d")
    ws.set(fleet=[t4.entry(test={**t4.entry()["test"], "timeout": 1}), a100.entry(), h100.entry()])
    image = ws.one("build", "--push", NAME)
    assert image["awaits"] == ["t4", "a100", "h100"] and tags(ws, "fail") == []
    said = reasons(image)
    assert said["t4"].startswith("no answer within 1s") and (ws.path / "stopped").exists()
    assert "other jobs have left only 100 of 16384 MiB" in said["a100"]
    assert "output was lost or changed" in said["h100"]

    # What an earlier run printed is no answer.
    h100.behave(after=f"tee {tmp_path}/printed")
    a100.behave(before=f"cat {tmp_path}/printed; echo no such node >&2; exit 0")
    assert ws.one("build", "--push", "--machine=h100", "--gpu=required", NAME)["awaits"] == [
        "t4",
        "a100",
    ]
    replayed = ws.one("build", "--push", "--machine=a100", "--gpu=required", NAME, status=3)
    assert (
        "ended before the checks did" in replayed["error"] and "no such node" in replayed["error"]
    )

    (ws.path / "stopped").unlink()
    ws.set(fleet=[t4.entry(), a100.entry(), h100.entry()])
    running = ws.start("build", "--push", "--machine=t4", NAME)
    until(lambda: t4.visits() == 2)
    running.send_signal(signal.SIGTERM)
    ws.finish(running, 130)
    assert (ws.path / "stopped").exists()


def test_what_a_machines_user_cannot_see_or_use_is_no_verdict(for_gpu, tmp_path):
    ws, t4, h100 = for_gpu, Machine(tmp_path, "t4"), Machine(tmp_path, "h100", retain=805)
    recipe = (ws.path / "gpu/Dockerfile").read_text().replace("/usr/lib/lib", "/root/lib")
    recipe = recipe.replace("FROM scratch", "RUN mkdir -m 700 /out/root\nFROM scratch")
    ws.write("gpu/Dockerfile", recipe.replace("lib64 ", "lib64:/root "))
    ws.set(fleet=[t4.entry(), h100.entry()])
    said = reasons(ws.one("build", "--push", NAME))
    assert "cannot find the image's cuBLAS" in said["t4"]
    assert "no program can use the GPU (error 805" in said["h100"]


@pytest.mark.thorough
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_child_is_promoted_though_its_parent_passed_during_its_last_job(
    for_gpu, tmp_path, is_shared
):
    ws, child = for_gpu, "c-linux-bookworm"
    place = ws.catalog["registry"]
    if is_shared:
        ws.set(registry=None, repository=f"{place}/all")
    t4, h100 = Machine(tmp_path, "t4"), Machine(tmp_path, "h100")
    ws.write("c/Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nENV C=1\n")
    ws.catalog["images"].append({"name": child, "from": NAME, "dockerfile": "c/Dockerfile"})
    ws.set(fleet=[t4.entry(), h100.entry()])
    ws.run("build", "--push", "--candidate", "--all")
    t4.behave(before="[ ! -e first ] || { : >in; until [ -e go ]; do sleep .1; done; }; : >first")
    job = ["build", "--push", "--gpu=required", "--no-build", child]
    slow = ws.start(*job, "--machine=t4")
    until((ws.path / "in").exists)
    ws.run(*job, "--machine=h100")
    ws.write("go", "")
    ws.finish(slow, 0)
    path, tag = ("all", f"{child}-latest") if is_shared else (child, "latest")
    assert Repository(f"{place}/{path}").digest(tag)


@pytest.mark.thorough
def test_the_page_shows_a_night_on_the_fleet(for_gpu, later, tmp_path):
    t4, h100 = Machine(tmp_path, "t4"), Machine(tmp_path, "h100", arch=80)
    for_gpu.set(fleet=[t4.entry(), h100.entry()])
    site = later(Site(for_gpu))
    for_gpu.run("nightly")
    assert site.page().machines(NAME) == ["passed", "awaited its GPU is sm_80, not sm_90"]
    assert "CUDA 12.2, cuBLAS 12, NCCL 2" in site.page(f"/images/{NAME}").text


def test_an_engine_is_a_machine_and_one_without_a_test_is_any_that_matches(
    for_gpu, engine, later, tmp_path
):
    ws, box = for_gpu, later(Proxy(os.environ["DOCKER_HOST"]))
    grant_gpu(box, tmp_path / "box", program="", arch=75, version=12020)
    grant_gpu(engine, tmp_path / "here", program="", arch=80, version=12040)
    t4 = {"name": "t4", "arch": "sm_75", "driver": "535.183.01"}
    a100, h100 = {"name": "a100", "arch": "Ampere"}, {"name": "h100", "arch": "sm_90"}
    t4["test"] = {"engine": {"host": f"tcp://{box.host}", "device": 1}}
    ws.set(fleet=[t4, a100, h100])
    image = ws.one("build", "--push", "--gpu=required", NAME)
    assert image["awaits"] == ["h100"] and "its GPU is sm_80, not sm_90" in reasons(image)["h100"]
    assert box.seen("containers/create")[-1].asked["DeviceRequests"][0]["DeviceIDs"] == ["1"]
    ws.set(fleet=[t4, a100, {**h100, "gate": False}])
    before = len(box.seen("containers/create"))
    assert ws.one("build", "--push", NAME)["promoted"]
    assert len(box.seen("containers/create")) == before


@pytest.mark.thorough
def test_with_a_key_a_mark_that_someone_else_wrote_is_no_pass(for_gpu, tmp_path):
    ws, t4 = for_gpu, Machine(tmp_path, "t4")
    Key(ws.home / "ci")
    ws.set(fleet=[t4.entry()], signing_key={"file": "~/ci.pem"})
    assert ws.one("build", "--push", "--candidate", NAME)["awaits"] == ["t4"] and not t4.visits()
    ws.set(signing_key=None, fleet=[t4.entry(), {"name": "other", "arch": "sm_80"}])
    assert ws.one("build", "--push", NAME)["awaits"] == ["other"]
    ws.set(fleet=[t4.entry()], signing_key={"file": "~/ci.pem"})
    t4.behave(before="exit 1")
    assert ws.one("build", "--push", NAME)["awaits"] == ["t4"] and len(tags(ws, "on")) == 1
    assert not ws.published(NAME).digest("latest")


@pytest.mark.parametrize("wrong_type, name", [(14, "bf16"), *repeats((0, "fp32"), (2, "fp16"))])
def test_a_wrong_product_or_all_reduce_fails(
    for_gpu, engine, small_base, tmp_path, wrong_type, name
):
    grant_gpu(engine, tmp_path, program="")
    write_gpu_image(for_gpu, small_base, wrong_type)
    error = for_gpu.one("build", NAME, status=1)["error"]
    assert f"matrices in {name} gives other numbers" in error and "an all-reduce gave" in error


def test_matrix_writes_a_job_for_each_kind_of_machine(ws, repo):
    (cuda := repo()).image("12.4.1-devel-ubuntu22.04")
    fleet = [{"name": "t4", "arch": "sm_75"}, {"name": "b200", "gate": False}]
    fleet.append({"name": "h100", "arch": "sm_90", "test": {"slurm": {"runtime": "pyxis"}}})
    ws.set(bases={"cuda": cuda.name}, images=["t-linux-jammy-cuda12.4"], fleet=fleet)
    result = ws.json("matrix", "--format=github")
    assert "--candidate" in result["jobs"][0]["command"]
    assert [(job["labels"], job["script"].split()[-2]) for job in result["matrices"]["test"]] == [
        (["self-hosted", "gpu", "t4"], "--machine=t4"),
        (["self-hosted"], "--machine=h100"),
    ]
    named = ws.json("matrix", "--format=github", "--gpu-runner=pool-{machine}")
    assert named["matrices"]["test"][0]["labels"] == ["pool-t4"]


@pytest.mark.parametrize(
    "fleet, said",
    [
        ([{"name": "a"}, {"name": "a"}], "two machines are named 'a'"),
        ([{"name": "a", "test": {"timeout": "1h"}}], "give one of engine, kubernetes"),
        ([{"name": "a", "test": {"kubernetes": {}, "command": ["x"]}}], "give one of engine"),
        ([{"name": "a", "test": {"command": ["x", "{image}"]}}], 'both "{image}" and "{command}"'),
        ([{"name": "a", "test": {"slurm": {"runtime": "docker"}}}], "pyxis or apptainer"),
    ],
)
def test_a_wrong_fleet_is_refused_with_its_line(ws, fleet, said):
    ws.set(fleet=fleet)
    error = json.loads(ws.run("--json", "list", status=2).stdout)["error"]
    assert said in error and "catalog.yaml:" in error
