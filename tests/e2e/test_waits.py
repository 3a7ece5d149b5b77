"""Nothing hangs, loops or grows faster than its work."""

import itertools
import json
import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from support.oci import Repository
from support.proxy import Answer
from support.stack import REGISTRY, derive, docker, unique, until

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
PLAIN = "t-linux-bookworm"
DAY = 86400


def within(seconds, ws, *arguments, status=0):
    """The limit only keeps a broken run from hanging."""
    return ws.finish(ws.start(*arguments, preexec_fn=lambda: signal.alarm(seconds)), status)


@pytest.mark.thorough
def test_a_silent_upload_fails_its_image_and_frees_the_push_slot(quick, front):
    quick.env["IMGCTL_PATIENCE_S"] = "5"  # Podman's limit is no lower than this.
    silent = front.hold(f"(PATCH|PUT) .*/{NAME}/blobs/uploads")
    quick.go_through(front, NAME, PLAIN)
    quick.set(registries={front.host: {"timeout": "5s"}})
    result = json.loads(
        within(90, quick, "--json", "build", "--push", NAME, PLAIN, status=3).stdout
    )
    assert silent.reached.is_set() and "stalled for 5 s" in result["images"][0]["error"]
    assert quick.published(PLAIN).digest("latest")


def repeat(message):
    while True:
        yield json.dumps(message).encode() + b"\n"
        time.sleep(0.1)


@pytest.mark.parametrize("chatters", [False, True])
def test_a_pull_that_makes_no_progress_ends(ws, engine, chatters):
    """The containerd store goes on repeating the same figures."""
    engine.on("/_ping", Answer())  # Podman would be given longer.
    stuck = {"status": "Downloading", "id": "a", "progressDetail": {"current": 5, "total": 9}}
    if chatters:
        engine.on("POST .*/images/create", lambda request: Answer(body=repeat(stuck)))
    else:
        engine.hold("POST .*/images/create")
    ws.set(registries={REGISTRY: {"timeout": "1s"}})
    assert "stalled for 1 s" in within(30, ws, "test", f"{REGISTRY}/{unique()}", status=3).stderr
    assert len(engine.seen("POST .*/images/create")) == 2


def test_a_pull_may_wait_its_turn_in_the_engine(ws, engine):
    def queued():
        yield b'{"status": "Waiting", "id": "a"}\n'
        time.sleep(2)
        yield b'{"error": "manifest unknown"}\n'

    engine.on("/info|/_ping", Answer(body={}))
    answered = engine.on("POST .*/images/create", lambda request: Answer(body=queued()))
    ws.set(registries={REGISTRY: {"timeout": "1s"}})
    assert "manifest unknown" in ws.run("test", f"{REGISTRY}/{unique()}", status=2).stderr
    assert len(answered) == 1


@pytest.mark.thorough
def test_any_call_to_a_frozen_engine_ends(ws, engine):
    frozen = engine.hold("/images/json")
    ws.env["IMGCTL_PATIENCE_S"] = "1"
    assert "stalled" in within(60, ws, "prune", status=3).stderr and frozen.reached.is_set()


@pytest.mark.thorough
def test_a_build_may_be_silent_while_the_engine_lives(quick, engine):
    quick.env["IMGCTL_PATIENCE_S"] = "1"
    build = engine.hold("POST .*/build")
    process = quick.start("build", NAME, preexec_fn=lambda: signal.alarm(90))
    until(lambda: build.reached.is_set() and len(engine.seen("/_ping")) > 3, 30)
    engine.hold("/_ping")
    assert "no answer from the engine" in quick.finish(process, 3).stderr


def test_one_failed_ping_is_not_remembered(ws, engine):
    failed = engine.on("/_ping", Answer(500), times=1)
    ws.run("prune", "--dry-run")
    assert failed


@pytest.mark.thorough
def test_an_engine_that_comes_back_serves_the_rest_of_the_run(quick, engine, front):
    failed = engine.on("/_ping", Answer(500), times=3)
    names = [f"{project}-linux-bookworm-note" for project in "abcd"]
    quick.go_through(front, names[-1])
    last, start = front.hold(f"POST .*/{names[-1]}/blobs/uploads/", times=1), time.monotonic()
    process = quick.start("--json", "build", "--push", "-j1", *names)
    until(last.reached.is_set)
    time.sleep(time.monotonic() - start)  # A fault is remembered for as long as it took to happen.
    last.set()
    images = json.loads(quick.finish(process, 3).stdout)["images"]
    assert len(failed) == 3 and images[-1]["verdict"] == "passed"


@pytest.mark.parametrize("circle", [True, False])
def test_referrers_that_list_each_other_or_never_end(ws, front, repo, circle):
    source, target = repo(), repo()
    source.image("one")
    first, second = source.image(None), source.image(None)
    flood = [{**first, "digest": f"sha256:{n:064x}"} for n in range(10001)]

    def referrers(request):
        other = [second if first["digest"] in request.path else first]
        return Answer(body={"manifests": other if circle else flood})

    listed = front.on("/referrers/", referrers)
    said = within(60, ws, "sync", front.before(source), target, status=int(not circle)).stderr
    assert (
        len(listed) == 3 and target.digest(second["digest"]) if circle else "limit of 10000" in said
    )


def test_a_job_that_crashes_the_daemon_twice_is_set_aside(ws, imgd, front, repo):
    (source := repo()).image("one")
    go, daemon = front.hold(""), imgd(ws)
    culprit, bystander = (daemon.submit("sync", front.before(source), repo()) for _ in range(2))
    for fault in signal.SIGKILL, signal.SIGKILL, signal.SIGSEGV, signal.SIGSEGV:
        until(lambda: daemon.state(culprit) == "running")
        daemon.process.send_signal(fault)
        assert daemon.process.wait() != 0
        daemon.start()
    go.set()
    assert "crashed twice" in daemon.wait(culprit)["result"].get("error", "")
    assert daemon.wait(bystander)["state"] == "done"
    ws.run("retry", culprit)


def test_a_retry_does_not_loop_on_a_nightly_by_hand(paper, imgd, front):
    at = time.strftime("%M %H * * *", time.gmtime(time.time() + DAY / 2))
    paper.set(
        images=[PLAIN], nightly={"schedule": at}, registry=front.before(paper.catalog["registry"])
    )
    broken = front.on("", Answer(503))
    paper.shift_clock(0)
    daemon = imgd(paper)
    until(lambda: daemon.get("/v1/status")["schedules"])
    paper.shift_clock(DAY)
    assert daemon.wait(1)["status"] == 3 and broken
    front.hooks.clear()
    held = front.hold("")
    by_hand = paper.start("nightly")
    until(held.reached.is_set)
    paper.shift_clock(DAY + 20 * 60)
    until(lambda: daemon.get("/v1/status")["queued"], 10)
    by_hand.send_signal(signal.SIGINT)
    paper.finish(by_hand, 130)
    assert daemon.state(2) == "cancelled" and len(daemon.get("/v1/jobs")["jobs"]) == 3


def test_a_sync_joins_another_only_while_the_source_stands_still(ws, imgd, front, repo):
    (source := repo()).image("one")
    target, go, daemon = repo(), front.hold("PUT .*/manifests/", times=1), imgd(ws)
    ends = source, front.before(target)
    first = daemon.submit("sync", *ends)
    until(go.reached.is_set)
    assert daemon.submit("sync", *ends) == first
    moved = source.image("one")["digest"]
    second = daemon.submit("sync", *ends)
    go.set()
    assert second != first and {daemon.wait(job)["state"] for job in (first, second)} == {"done"}
    assert target.digest("one") == moved


@pytest.mark.thorough
def test_a_test_joins_another_only_for_the_same_image(ws, imgd, engine, small_base):
    ws.set(defaults={"checks": [{"id": "mine", "run": "test ! -e /bad"}]})
    bad, tag = derive(small_base, "RUN touch /bad"), f"{REGISTRY}/planted:{unique()}"
    docker("tag", small_base, tag)
    go, daemon = engine.hold("POST .*/containers/create"), imgd(ws)
    first = daemon.submit("test", tag, **{"as": PLAIN})
    until(go.reached.is_set)
    assert daemon.submit("test", tag, **{"as": PLAIN}) == first
    docker("tag", bad, tag)
    second = daemon.submit("test", tag, **{"as": PLAIN})
    go.set()
    verdicts = [daemon.wait(job)["result"]["checks"][-1]["status"] for job in (first, second)]
    assert verdicts == ["passed", "failed"]


def test_a_build_joins_another_only_for_the_same_key_and_no_change_between(paper, imgd, front):
    paper.set(registry=front.before(paper.catalog["registry"]), daemon={"builds": 9})
    go, daemon = front.hold("/tags/list"), imgd(paper)

    def submit():
        count = len(front.requests)
        job = daemon.submit("build", PLAIN, push=True, no_build=True)
        until(lambda: job in jobs or len(front.requests) > count)
        jobs.append(job)

    jobs = []
    submit(), submit()
    Repository(paper.catalog["bases"]["debian"]).image("12")
    submit(), submit()
    for labels in ["other"], None:
        paper.set(labels=labels)
        submit()
    assert go.reached.is_set() and jobs == [1, 1, 2, 2, 3, 4]


@pytest.mark.parametrize("running", [True, False])
def test_a_damaged_job_database_is_named_with_its_remedy(ws, imgd, running):
    ws.run("nightly")
    path = ws.path / ".imgd/state/jobs.db"
    with sqlite3.connect(path) as database:
        ((page,),) = database.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = 'jobs_by_verb'"
        )
    database.close()
    daemon = imgd(ws) if running else None
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    if running:
        with sqlite3.connect(path) as database:  # Another writer makes imgd drop its cached pages.
            database.execute("INSERT INTO schedules VALUES ('other', 0)")
    daemon = daemon or imgd(ws)
    said = ws.run("nightly", status=3).stderr
    assert f"{path} is damaged" in said and "move the folder" in said
    assert daemon.call("GET", "/healthz")[0] == 503


@pytest.mark.thorough
def test_a_result_that_is_written_at_the_second_try_is_whole(quick, imgd):
    quick.set(images=[PLAIN])
    quick.only_checks("os")
    daemon = imgd(quick)
    with closing(sqlite3.connect(quick.path / ".imgd/state/jobs.db", isolation_level=None)) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE UPDATE OF result_json ON jobs"
            " BEGIN SELECT raise(ABORT, 'no room'); END"
        )
        building = quick.start("build", PLAIN)
        until(lambda: daemon.get("/v1/status")["troubles"].get("database"))
        db.execute("DROP TRIGGER full")
        quick.finish(building)
        ((packages,),) = db.execute("SELECT packages_json FROM outcomes")
    assert "bash" in (packages or "")


@pytest.mark.thorough
def test_gc_makes_a_few_requests_for_each_tag(paper, front):
    published = paper.published(PLAIN)
    for number in range(1, 21):
        published.build(f"{number:016x}", f"20200101T0000{number:02}Z-1", "aa")
    tags = len(published.tags())
    paper.set(images=[PLAIN], gc={"keep": 1}, registry=front.before(paper.catalog["registry"]))
    paper.run("gc", "--apply")
    assert len(published.tags()) == 3 and len(front.requests) <= 3 * tags


def test_gc_spares_what_latest_comes_to_name_while_it_runs(paper, front):
    published = paper.published(PLAIN)
    digests = [published.build(f"{n:016x}", f"2020010{n}T000000Z-1", "aa", True) for n in (1, 2, 3)]
    front.on("DELETE", lambda request: published.retag(digests[0], "latest"), times=1)
    paper.set(images=[PLAIN], gc={"keep": 1}, registry=front.before(paper.catalog["registry"]))
    assert [b["action"] for b in paper.json("gc", "--apply")["builds"]] == [
        "keep",
        "deleted",
        "keep",
    ]


def test_an_idle_night_lists_a_shared_repository_once(paper, front, repo):
    shared, names = repo(), [f"p{number}-linux-bookworm" for number in range(5)]
    paper.set(images=names, registry=None, repository=front.before(shared))
    for plan in paper.json("plan")["images"]:
        shared.build(
            plan["key"], "20200101T000000Z-1", plan["checks_hash"], True, f"{plan['name']}-"
        )
    paper.run("nightly")  # It leaves its claims, and reads their labels, which are kept.
    front.requests.clear()
    assert paper.json("nightly")["counts"]["unchanged"] == 5
    assert len(front.seen("/tags/list")) == 1
    assert len(front.seen("GET .*/manifests/")) == len(front.seen("GET .*/manifests/sha256-")) == 5
    paper.run("sync", "catalog", repo())
    assert len(front.seen("/tags/list")) == 3


@pytest.mark.thorough
def test_imgd_copies_a_large_file_in_little_memory(paper, imgd):
    paper.write("ctx/Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n")
    os.truncate(paper.write("ctx/large", ""), 400 << 20)
    paper.set(images=[{"name": PLAIN, "dockerfile": "ctx/Dockerfile"}])
    with open(f"/proc/{imgd(paper).process.pid}/status") as status:
        peak = next(itertools.dropwhile(lambda line: "VmHWM" not in line, status))
    assert int(peak.split()[1]) < 300 << 10  # Far from both the file's size and ASan's own needs.
