"""imgd, on the real stack."""

import grp
import json
import os
import random
import re
import signal
import socket
import stat
import threading
import time
import urllib.request

import pytest
import yaml

from support.cases import repeats, rounds
from support.gpu import grant_gpu
from support.proxy import Answer, Proxy, messages
from support.stack import REGISTRY, ROOT, containers, derive, docker, free_port, sh, unique, until

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
DAY = 86400


@pytest.fixture
def held(front, repo):
    """Sync jobs that wait at their first request until `go` is set."""
    source, go = repo(), threading.Event()
    source.image("one")
    front.on("/tags/list", lambda request: go.wait() and None)
    go.ends = lambda: (source.name.replace(REGISTRY, front.host), repo().name)
    yield go
    go.set()


def nights(daemon):
    return [job for job in daemon.get("/v1/jobs?limit=99")["jobs"] if job["verb"] == "nightly"]


def test_four_nights(quick, imgd, repo, small_base, later):
    chat, moving, copy = later(Proxy()), repo("debian"), repo()
    chat.on("", Answer())
    quick.env["IMGCTL_WEBHOOK"] = f"http://{chat.host}/hook/secret"
    quick.run("sync", small_base, moving)
    derive(small_base, "RUN sed -i s/12/11/ /usr/lib/os-release", tag=f"{moving}:11", push=True)
    plain, other = "t-linux-bookworm", "t-linux-bullseye"
    port = free_port()
    quick.set(
        images=[NAME, plain, other],
        bases={"debian": moving.name},
        sync=[{"from": "catalog", "to": copy.name}],
        daemon={"page": port},
        nightly={
            "schedule": time.strftime("%M %H * * *", time.gmtime(time.time() + DAY / 2)),
            "stale_after": "60h",
            "gc": True,
            "git": {"url": str(quick.path)},
        },
    )
    quick.commit()
    quick.shift_clock(0)
    daemon = imgd(quick)
    until(lambda: daemon.get("/v1/status")["schedules"])

    def night(number):
        count = len(nights(daemon))
        quick.shift_clock(number * DAY)
        until(lambda: len(nights(daemon)) > count)
        result = daemon.wait(nights(daemon)[0]["id"])["result"]
        return result, {image["name"] for image in result["images"] if image["action"] == "build"}

    result, built = night(1)
    assert (result["status"], built, result["sync"]["1"]["copied"]) == (0, {NAME, plain, other}, 6)
    result, built = night(2)
    assert (result["status"], built, result["sync"]["1"]["copied"]) == (0, set(), 0)
    assert "gc" in result
    derive(small_base, f"RUN touch /{unique()}", tag=f"{moving}:12", push=True)
    result, built = night(3)
    assert built == {NAME, plain} and result["images"][0]["reason"] == "base moved"

    good = quick.published(NAME).digest("latest")
    quick.component(
        "note",
        "echo '<b id=markup>&amp; <!channel></b>'; dpkg --purge --force-all e2fsprogs",
        check="fail '<note.h> is missing' '' 'builds that fail' 'restore it'",
    )
    bad = quick.commit("Break the note")
    quick.write("README.md", "words")
    quick.commit("Write a README")
    result, built = night(4)
    assert (result["status"], built, quick.published(NAME).digest("latest")) == (1, {NAME}, good)
    why = quick.run("why", NAME).stdout
    assert (
        f"{bad[:12]} Break the note" in why
        and "README" not in why
        and "component note changed" in why
        and "e2fsprogs" in why
    )
    assert f"failed: {NAME}\n  the check 'note' failed" in quick.run("status").stdout
    text = json.loads(chat.requests[-1].body)["text"]
    assert (
        "was red" in text
        and "&lt;note.h&gt;" in text
        and f"{other} has not been promoted for 3d" in text
    )

    def fetch(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as answer:
            return answer.read().decode()

    grid = fetch("")
    assert len(re.findall("<a class='cell", grid)) == 12
    cell = re.search("cell failed' href='(.*?)'", grid)[1]
    assert "&lt;b id=markup&gt;&amp;amp;" in fetch(
        cell
    ) and f'imgd_image_status{{name="{NAME}"}} 1' in fetch("metrics")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch("v1/jobs")

    # Nights that are missed while it is down come to one run.
    daemon.stop()
    quick.shift_clock(9 * DAY)
    daemon.start()
    until(lambda: len(nights(daemon)) == 5)
    daemon.wait(nights(daemon)[0]["id"])
    assert len(nights(daemon)) == 5 and "secret" not in quick.run("logs").stdout
    assert [image["name"] for image in quick.json("retry", "--failed", status=1)["images"]] == [
        NAME
    ]


@pytest.mark.thorough
def test_the_daemon_gives_the_same_output_and_status(quick, imgd, small_base):
    quick.set(
        images=["t-linux-bookworm"], defaults={"checks": [{"id": "mine", "run": "test ! -e /note"}]}
    )
    quick.run("build", "--push", "--all")
    commands = [
        (0, "build", "--push", "--all"),
        (1, "build", NAME),
        (2, "build", "nonsense"),
        (0, "test", small_base),
        (2, "sync", "nonsense"),
    ]
    alone = [quick.run(*command, status=status).stdout for status, *command in commands]
    daemon = imgd(quick)
    for (status, *command), expected in zip(commands, alone, strict=True):
        done = quick.run(*command, status=status)
        assert done.stdout == expected and "imgd does this" in done.stderr
    assert f"{NAME}:   mine: failed" in quick.run("logs", 2).stdout
    assert "imgd does this" not in quick.run("build", "--local", "--push", "--all").stderr
    quick.env["DOCKER_CONFIG"] += "/other"
    assert "so it is not used" in quick.run("build", "--push", "--all").stderr
    daemon.stop()
    assert [job["state"] for job in quick.json("jobs")["jobs"]] == [
        "failed",
        "done",
        "failed",
        "failed",
        "done",
    ]


def test_a_log_is_followed_to_its_jobs_end_and_the_list_of_jobs_is_cut(ws, imgd, held):
    daemon = imgd(ws)
    first, last = (daemon.submit("sync", *held.ends()) for _ in range(2))
    until(lambda: daemon.state(first) == "running")
    follower = ws.start("logs", "--follow", first)
    assert [job["id"] for job in ws.json("jobs", "--limit=1")["jobs"]] == [last]
    assert follower.poll() is None
    held.set()
    followed = ws.finish(follower).stdout
    assert daemon.state(first) == "done" and followed == ws.run("logs", first).stdout != ""


def test_the_socket_is_open_to_the_group_that_is_named(ws, imgd):
    groups = grp.getgrall() if os.getuid() == 0 else list(map(grp.getgrgid, os.getgroups()))
    ws.set(daemon={"group": groups[-1].gr_name})
    found = os.stat(imgd(ws).socket)
    assert (found.st_gid, stat.S_IMODE(found.st_mode)) == (groups[-1].gr_gid, 0o660)


def test_as_many_images_use_the_gpu_at_once_as_the_catalog_allows(quick, imgd, later, tmp_path):
    """Each image's check passes only if it meets the other's."""
    gpu_host = later(Proxy(os.environ["DOCKER_HOST"]))
    grant_gpu(gpu_host, tmp_path, program="")
    (meeting := tmp_path / "meeting").mkdir()
    meeting.chmod(0o777)

    def mount(request):
        body = json.loads(request.body)
        body["HostConfig"].setdefault("Binds", []).append(f"{meeting}:/meeting")
        request.body = json.dumps(body).encode()

    gpu_host.on("POST .*/containers/create", mount)
    script = "touch /meeting/$HOSTNAME; until [ $(ls /meeting | wc -l) = 2 ]; do sleep 0.1; done"
    quick.env["DOCKER_HOST"] = f"tcp://{gpu_host.host}"
    quick.only_checks()
    quick.set(
        images=[NAME, "u-linux-bookworm-note"],
        defaults={"checks": [{"id": "meet", "gpu": True, "run": script}]},
        gpu="required",
        gpu_attach="cdi",
        daemon={"gpu_checks": 2},
    )
    imgd(quick)
    result = quick.json("build", "--all")
    assert result["job"] and [image["verdict"] for image in result["images"]] == ["passed"] * 2


def test_equal_requests_share_a_job_that_ends_with_its_last_asker(ws, imgd, held):
    daemon, ends = imgd(ws), held.ends()
    first, second = ws.start("sync", *ends), ws.start("sync", *ends)
    assert all("job 1" in process.stderr.readline() for process in (first, second))
    first.send_signal(signal.SIGINT)
    assert "others want it too" in ws.finish(first, 130).stderr and daemon.state(1) in (
        "queued",
        "running",
    )
    second.send_signal(signal.SIGINT)
    ws.finish(second, 130)
    assert daemon.state(1) == "cancelled"


def test_caps_order_limits_and_snapshots(ws, imgd, held, repo):
    (source, first), (_, second) = held.ends(), held.ends()
    ws.set(
        daemon={"syncs": 1},
        sync=[
            {"name": "timed", "from": source, "to": first, "schedule": "* * * * *"},
            {"name": "mine", "from": source, "to": second},
        ],
    )
    ws.shift_clock(0)
    daemon = imgd(ws)
    blocker = daemon.submit("sync", *held.ends())
    until(lambda: daemon.state(blocker) == "running")
    for minutes in (2, 4, 6):
        ws.shift_clock(60 * minutes)
        due = daemon.get("/v1/status")["schedules"][0]["next"]
        until(
            lambda due=due: (
                daemon.get("/v1/status")["schedules"][0]["next"] != due
                or daemon.get("/v1/status")["queued"]
            )
        )
    mine = int(ws.run("sync", "mine", "--detach").stdout)
    assert [(job["origin"], job["state"]) for job in daemon.get("/v1/jobs")["jobs"]] == [
        ("request", "queued"),
        ("sync timed", "queued"),
        ("request", "running"),
    ]
    ws.set(sync=None)
    assert "stopping" in ws.run("cancel", blocker).stdout or daemon.state(blocker) == "cancelled"
    until(lambda: daemon.state(mine) == "running")
    assert daemon.state(2) == "queued"
    held.set()
    assert daemon.wait(mine)["result"]["copied"] == 1

    ws.set(daemon={"job_timeout": "1s", "keep_jobs": 1})
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: "reloaded" in daemon.log.read_text())
    until(lambda: all(job["finished"] for job in daemon.get("/v1/jobs")["jobs"]))
    held.clear()
    assert "time limit of 1s" in ws.run("sync", *held.ends(), status=1).stderr
    until(
        lambda: (
            len(daemon.get("/v1/jobs")["jobs"])
            == len(os.listdir(ws.path / ".imgd/state/logs"))
            == 1
        )
    )


def test_a_broken_catalog_leaves_the_last_good_one(ws, imgd):
    ws.set(nightly={"schedule": "0 3 * * *", "timezone": "Asia/Tokyo"})
    daemon = imgd(ws)
    assert "another imgd" in ws.finish(ws.start(program="imgd"), 3).stderr
    ws.set(nightly={"schedule": "0 25 * * *"})
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: "stays in force" in daemon.log.read_text())
    for _ in range(2):
        status = ws.json("status")
        assert re.search(
            r"catalog.yaml:2: .*'25' is not a.* hour", status["troubles"]["catalog"]
        ) and status["schedules"][0]["next"].endswith("T18:00:00Z")
        daemon.stop()
        daemon.start()


@pytest.mark.alone
@pytest.mark.parametrize("how", ["kill", *repeats("stop")])
def test_a_restart_resumes_the_job_and_clears_its_containers(quick, imgd, engine, how):
    go = threading.Event()
    engine.on("POST .*/wait", lambda request: go.wait() and None)
    stranger = docker(
        "create", "--label=imgctl.owner=somebody", f"{quick.catalog['bases']['debian']}:12"
    )
    before = containers()
    daemon = imgd(quick)
    follower = quick.start("build", "--push", NAME)
    until(lambda: engine.seen("POST .*/wait"))
    getattr(daemon, how)()
    assert (containers() == before) == (how == "stop")
    go.set()
    daemon.start()
    assert "passed" in quick.finish(follower).stdout and quick.published(NAME).digest("latest")
    assert containers() == before
    docker("rm", stranger)


@pytest.mark.parametrize("kills", [*repeats(4), *rounds(100)])
def test_random_kills_lose_no_job_and_publish_nothing_untested(quick, imgd, kills):
    quick.component("bad", "true", check="false")
    daemon, chance, accepted = imgd(quick), random.Random(2), {}
    for number in range(kills):
        if number % 3 == 0:
            name = f"k{number}-linux-bookworm" + "-bad" * (number % 2)
            accepted[daemon.submit("build", name, push=True)] = name
        time.sleep(chance.uniform(0, 1.5))
        daemon.kill()
        daemon.start()
    for job, name in accepted.items():
        state, tags = daemon.wait(job)["state"], quick.published(name).digests()
        assert (state, bool(tags)) == (("failed", False) if "bad" in name else ("done", True))
        assert not tags or tags["latest"] in {
            digest for tag, digest in tags.items() if tag.startswith("pass-")
        }


@pytest.mark.parametrize(
    "fault, said",
    [
        ("engine", "cannot reach the Docker engine"),
        *repeats(
            ("registry", "tried 5 times"), ("disk", "disk is full"), ("git", "time limit of 1s")
        ),
    ],
)
def test_a_night_that_the_host_spoils_is_tried_again(quick, imgd, engine, registry, fault, said):
    far, silent = registry(), socket.create_server(("127.0.0.1", 0))
    nightly = {"schedule": time.strftime("%M %H * * *", time.gmtime(time.time() + DAY / 2))}
    hung = {
        "git": {
            "url": f"http://user:secret@127.0.0.1:{silent.getsockname()[1]}/x.git",
            "timeout": "1s",
        }
    }
    quick.set(
        registry=f"{far.host}/ci",
        images=[NAME],
        nightly={**nightly, **(hung if fault == "git" else {})},
    )
    if fault == "registry":
        far.stop()
    engine.on("/_ping" if fault == "engine" else "^$", lambda request: 1 / 0)
    engine.on("/build" if fault == "disk" else "^$", messages({"error": "no space left on device"}))
    quick.shift_clock(0)
    daemon = imgd(quick)
    until(lambda: daemon.get("/v1/status")["schedules"])
    quick.shift_clock(DAY)
    assert daemon.wait(1)["status"] == 3
    status = quick.run("status").stdout
    assert "stopped by the host" in status and said in status and "secret" not in status
    if fault == "registry":
        far.start()
    engine.hooks.clear()
    quick.set(nightly=nightly)
    quick.shift_clock(DAY + 20 * 60)
    assert daemon.wait(2)["state"] == "done"
    silent.close()


def test_a_full_state_disk_refuses_jobs_until_there_is_room(ws, imgd, repo, held):
    state = ws.home / "small"
    state.mkdir()
    if os.system(f"mount -t tmpfs -o size=4m none '{state}' 2>/dev/null"):
        pytest.skip("cannot mount a small file system here")
    try:
        daemon = imgd(ws, "--state", state)
        running = daemon.submit("sync", *held.ends())
        until(lambda: daemon.state(running) == "running")
        with pytest.raises(OSError):
            (state / "filler").write_bytes(bytes(8 << 20))
        assert "disk is full" in ws.run("sync", *held.ends(), status=3).stderr
        held.set()
        until(lambda: daemon.call("GET", "/healthz")[0] == 503)
        (state / "filler").unlink()
        assert daemon.wait(running)["state"] == "done"
        until(lambda: daemon.call("GET", "/healthz")[0] == 200)
        daemon.stop()
    finally:
        sh("umount", "-l", state)


def test_a_nightly_by_hand_needs_no_daemon_and_reports_a_locked_base_that_moved(
    quick, repo, small_base
):
    quick.run("sync", small_base, moving := repo("debian"))
    quick.set(images=[NAME], bases={"debian": moving.name})
    quick.run("lock")
    moving.image("12")
    assert f"is moved upstream; run: imgctl lock --update {NAME}" in quick.run("nightly").stdout
    assert (
        quick.json("status")["nightly"]["counts"]["built"] == 1
        and "was fine" in quick.run("why", NAME).stdout
    )


def test_bad_and_stalled_clients_hold_nobody_up(ws, imgd, held):
    notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notify.bind(name := f"\0{unique()}")
    ws.env["NOTIFY_SOCKET"] = "@" + name[1:]
    daemon = imgd(ws)
    assert notify.recv(99) == b"READY=1" and stat.S_IMODE(os.stat(daemon.socket).st_mode) == 0o600
    job = daemon.submit("sync", *held.ends())
    path = ws.path / f".imgd/state/logs/{job}/log"
    until(path.exists)
    with path.open("a") as log:
        log.write("a line that nobody reads\n" * 200000)
    stalled = []
    for sent in [
        b"",
        b"GET /v1/sta",
        b"POST /v1/jobs HTTP/1.1\r\nContent-Length: 99\r\n\r\n{",
        os.urandom(999),
        b"GET /v1/jobs/1/log?follow HTTP/1.1\r\nHost: x\r\n\r\n",
    ] * 5:
        stalled.append(socket.socket(socket.AF_UNIX))
        stalled[-1].connect(daemon.socket)
        stalled[-1].sendall(sent)
    for body in [
        "",
        "[]",
        "{",
        '{"verb": "gc"}',
        '{"verb": "test"}',
        '{"verb": "build", "arguments": [1]}',
        '{"verb": "nightly", "submitted": 1}',
        "[" * 9999,
    ]:
        assert daemon.call("POST", "/v1/jobs", body)[0] == 400
    assert daemon.call("POST", "/v1/jobs", iter([b" " * 600000] * 2))[0] == 413
    assert [
        daemon.call(*call)[0]
        for call in [("GET", "/v1/jobs/99"), ("GET", "/v1/jobs/../../x"), ("DELETE", "/v1/jobs")]
    ] == [404, 404, 405]
    held.set()
    assert daemon.wait(job)["state"] == "done"
    assert (
        json.loads(
            sh(
                "curl",
                "-fsS",
                "--unix-socket",
                ".imgd/imgd.sock",
                "http://imgd/v1/status",
                cwd=ws.path,
            )
        )["running"]
        == 0
    )
    daemon.stop()
    daemon = imgd(ws, "--group", sh("id", "-gn"))
    assert stat.S_IMODE(os.stat(daemon.socket).st_mode) == 0o660


def test_every_route_is_described_and_every_described_one_exists(ws, imgd):
    daemon = imgd(ws)
    described = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())["paths"]
    calls = [
        (method.upper(), re.sub("{.*?}", "1", path))
        for path, item in described.items()
        for method in item
        if method != "parameters"
    ]
    routes = re.findall(r'\{"(GET|POST)", (.*?),', (ROOT / "lib/service/api.c").read_text())
    # One route serves both cancel and release, and lib/page has four more.
    assert len(calls) == len(routes) + 1 + 4
    for call in calls:
        assert not re.search("no such route|another method", str(daemon.call(*call)[1])), call


@pytest.mark.thorough
def test_a_context_at_the_root_has_one_key_here_and_in_the_daemon(quick, imgd):
    quick.write("Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nCOPY . /context\n")
    quick.write("images/logo.png", "x")
    quick.set(images=[{"name": NAME, "dockerfile": "Dockerfile"}])
    key = quick.one("plan")["key"]
    quick.set(labels=["unused"])
    imgd(quick)
    result = quick.json("build", NAME)
    assert (result["job"], result["images"][0]["key"]) == (1, key)
    assert (
        docker("run", "--rm", "--network=none", result["images"][0]["id"], "ls", "/context/images")
        == "logo.png"
    )


@pytest.mark.alone
@pytest.mark.thorough
def test_a_night_with_a_red_image_is_tried_again_for_the_hosts_fault(quick, imgd, engine, repo):
    at = time.strftime("%M %H * * *", time.gmtime(time.time() + DAY / 2))
    quick.set(images=[NAME, "t-linux-bookworm-typo"], nightly={"schedule": at})
    engine.on("/_ping", lambda request: 1 / 0)
    quick.shift_clock(0)
    daemon = imgd(quick)
    until(lambda: daemon.get("/v1/status")["schedules"])
    quick.shift_clock(DAY)
    assert daemon.wait(1)["status"] == 2
    engine.hooks.clear()
    quick.set(nightly={"schedule": at, "prune": True})
    quick.shift_clock(DAY + 20 * 60)
    assert daemon.wait(2)["status"] == 2 and quick.published(NAME).digest("latest")
    assert engine.seen("POST .*/images/prune")

    # A later job does not hide the night from `retry --failed`.
    quick.run("sync", f"{quick.published(NAME)}:latest", repo())
    assert quick.one("retry", "--failed", status=2)["name"] == "t-linux-bookworm-typo"


@pytest.mark.thorough
def test_a_night_on_the_last_good_catalog_does_not_move_latest_back(quick, imgd):
    quick.set(images=[NAME], nightly={"gc": True})
    imgd(quick)
    quick.run("nightly")
    quick.component("note", f": {unique()}")
    newer = quick.one("nightly")
    quick.set(nightlyy=1)
    night = quick.json("nightly")
    assert "the catalog is broken" in night["warnings"][0] and "gc" not in night
    assert quick.published(NAME).digest("latest") == newer["digest"]
    quick.run("retry")


@pytest.mark.thorough
def test_a_night_of_some_images_does_not_hide_the_others(quick, imgd):
    red = "t-linux-bookworm-typo"
    quick.set(images=[NAME, red])
    daemon = imgd(quick)
    quick.run("nightly", status=2)
    quick.run("nightly", NAME)
    assert quick.by_name("state", "status")[red] != "ok" and red in quick.run("status").stdout
    metrics = daemon.get("/metrics")
    assert "imgd_nightly_status 2" in metrics and f'imgd_image_status{{name="{red}"}} 2' in metrics
    assert f"the nearest is {red}" in quick.run("why", red[:-1], status=2).stderr
    quick.set(images=[NAME])
    quick.run("nightly")
    assert red not in quick.run("status").stdout + daemon.get("/metrics")


def test_a_branch_that_the_remote_lacks_is_the_catalogs_fault(ws):
    ws.commit()
    ws.set(nightly={"git": {"url": str(ws.path), "branch": "mian"}})
    assert "no such branch" in ws.run("nightly", status=2).stderr
