"""Clocks that lie, rollbacks and failed retests: where the tags go, and what is said of it."""

import json
import signal
import time

import pytest

from support.cases import repeats
from support.proxy import Answer, Proxy
from support.stack import docker, inside, unique, until

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
PLAIN = "t-linux-bookworm"
DAY = 86400


def stamp(seconds_ahead):
    return time.strftime("%Y%m%dT%H%M%SZ-000000", time.gmtime(time.time() + seconds_ahead))


@pytest.fixture
def history(paper):
    """Three promoted builds, of which the last has the present key. Gives their digests."""
    paper.set(
        images=[PLAIN],
        bases={**paper.catalog["bases"], "micromamba": paper.catalog["bases"]["debian"] + ":12"},
    )
    plan, published = paper.one("plan"), paper.published(PLAIN)
    keys = ["1" * 16, "2" * 16, plan["key"]]
    return [
        published.build(key, f"2020010{day}T000000Z-1", plan["checks_hash"], promoted=True)
        for day, key in enumerate(keys, 1)
    ]


def test_a_promotion_from_the_future_does_not_outrank_a_later_run(paper, history):
    published = paper.published(PLAIN)
    published.build("f" * 16, stamp(DAY), "aa", promoted=True)
    assert "in the future" in paper.json("nightly")["warnings"][0]
    assert published.digest("latest") == history[2]
    assert paper.one("plan")["reason"] == "up to date"


def test_a_nights_builds_share_no_failure_with_its_other_steps(paper, history):
    paper.set(images=[{"name": PLAIN, "env": {"NEW": "1"}}], nightly={"prune": True})
    paper.env["DOCKER_HOST"] = "unix:///no/engine"
    failures = paper.json("nightly", status=3)["failures"]
    assert [failure["images"] for failure in failures] == [["prune"], [PLAIN]]
    assert failures[0]["cause"] == failures[1]["cause"]


def test_runs_after_a_stamp_from_the_future_keep_their_order_and_their_age(paper, history, front):
    published, direct = paper.published(PLAIN), paper.catalog["registry"]
    published.build("f" * 16, stamp(365 * DAY), "aa", promoted=True)
    paper.set(registry=front.before(direct))
    go, older = front.hold("/tags/list"), paper.start("build", "--push", PLAIN)
    until(go.reached.is_set)
    paper.set(registry=direct, images=[{"name": PLAIN, "env": {"NEW": "1"}}])
    plan = paper.one("plan")
    newer = published.build(plan["key"], "20200104T000000Z-1", plan["checks_hash"])
    promoted_at = paper.one("build", "--push", PLAIN)["promoted_at"]
    go.set()
    assert "a run that started later" in paper.finish(older).stderr
    assert published.digest("latest") == newer and promoted_at.replace("-", "") < stamp(DAY)


@pytest.mark.thorough
def test_builds_after_one_on_a_fast_clock_are_newer_and_age_as_usual(quick):
    quick.set(nightly={"max_age": "7d"})
    quick.shift_clock(365 * DAY)
    first = quick.one("build", "--push", NAME)
    quick.shift_clock(0)
    second = quick.one("build", "--push", NAME)
    assert "unknown age" in second["reason"] and second["build"] > first["build"]
    assert quick.published(NAME).digest("latest") == second["digest"]
    assert quick.one("plan", NAME)["reason"] == "up to date"
    quick.shift_clock(8 * DAY)
    assert "too old" in quick.one("plan", NAME)["reason"]


def test_a_rollback_is_followed_by_ref_and_named_by_status_and_the_webhook(paper, history, later):
    (chat := later(Proxy())).on("", Answer())
    paper.env["OUR_CHAT"] = f"http://{chat.host}/"
    paper.set(nightly={"webhook_env": "OUR_CHAT"})
    paper.run("nightly")
    held = paper.json("rollback", PLAIN)["held"]
    assert (
        paper.json("ref", PLAIN)["digest"] == history[1] == paper.published(PLAIN).digest("latest")
    )
    assert paper.by_name("held", "status") == {PLAIN: held}
    assert held in paper.run("status").stdout
    paper.run("nightly")
    text = json.loads(chat.requests[-1].body)["text"]
    assert "1 held by a rollback" in text and held in text
    paper.run("rollback", PLAIN)
    assert paper.json("ref", PLAIN)["digest"] == history[0]


@pytest.mark.parametrize("write", [2, *repeats(1, 3)])
def test_a_killed_rollback_is_finished_by_the_next(paper, history, front, write):
    published, writes = paper.published(PLAIN), iter(range(1, 99))
    paper.set(registry=front.before(paper.catalog["registry"]))
    killed = front.on(
        "PUT", lambda r: (process.kill() or Answer(500)) if next(writes) == write else None
    )
    process = paper.start("rollback", PLAIN)
    paper.finish(process, -signal.SIGKILL)
    assert killed and not any(tag.startswith("hold-") for tag in published.tags())
    paper.run("rollback", PLAIN)
    digests = published.digests()
    assert digests["latest"] == history[1]
    assert [digest for tag, digest in digests.items() if tag.startswith("hold-")] == [history[2]]


@pytest.mark.parametrize(
    "when, ends_at",
    [("HEAD .*/promo-2222", 0), ("GET .*/manifests/{}", 0), ("PUT .*/hold-", 1)],
    ids=["looking", "fetching", "holding"],
)
@pytest.mark.thorough
def test_a_rollback_outlasts_a_gc_that_deletes_its_target(paper, history, front, when, ends_at):
    published, deleted = paper.published(PLAIN), []
    front.on(when.format(history[1]), lambda r: deleted.append(published.delete(history[1])), 1)
    paper.set(registry=front.before(paper.catalog["registry"]))
    paper.run("rollback", PLAIN)
    assert deleted and published.digest("latest") == history[ends_at]
    assert paper.json("ref", PLAIN)["digest"] == history[ends_at]


def forbid(ws, *builds):
    notes = [inside(build["id"], "cat /note") for build in builds]
    run = " && ".join(f"test \"$(cat /note)\" != '{note}'" for note in notes)
    ws.set(defaults={"checks": [{"id": "new", "run": run}]})


@pytest.mark.parametrize("option", ["--no-cache", *repeats("--rebuild")])
def test_a_rebuild_makes_every_layer_anew(quick, option):
    quick.component("note", f"echo {unique()} $RANDOM$RANDOM >/note")
    quick.component(
        "tool", f"mkdir $PREFIX; echo {unique()} $RANDOM$RANDOM >$PREFIX/made", kind="part"
    )
    made = [
        inside(
            quick.one("build", "--push", *more, f"{NAME}-tool")["id"], "cat /note /opt/tool/made"
        )
        for more in ([], [option])
    ]
    assert not set(made[0].splitlines()) & set(made[1].splitlines())


@pytest.mark.thorough
def test_the_next_edit_does_not_bring_back_a_held_builds_layers(quick):
    quick.run("build", "--push", NAME)
    quick.component("note", f"echo {unique()} $RANDOM$RANDOM >/note")
    held = quick.one("build", "--push", NAME)
    quick.run("rollback", NAME)
    quick.set(images=[{"name": NAME, "env": {"EDIT": "1"}}])
    edited = quick.one("build", "--push", NAME)
    assert inside(edited["id"], "cat /note") != inside(held["id"], "cat /note")


@pytest.mark.thorough
def test_a_failed_retest_sends_latest_to_the_newest_build_that_passes(quick):
    published, builds = quick.published(NAME), []
    for options in [], [], ["--no-promote"], []:
        quick.component("note", f"echo {unique()} >/note")
        builds.append(quick.one("build", "--push", *options, NAME))
    forbid(quick, builds[3], builds[1])
    quick.run("build", "--push", "--no-promote", "--no-build", NAME, status=1)
    assert published.digest("latest") == builds[3]["digest"]
    failed = quick.one("build", "--push", "--no-build", NAME, status=1)
    assert published.digest("latest") == builds[0]["digest"]
    assert f"latest names the earlier {builds[0]['build']}" in failed["warnings"][0]


@pytest.mark.thorough
def test_a_failed_retest_with_nothing_to_go_back_to_stays_in_sight(quick):
    quick.set(images=[NAME])
    forbid(quick, only := quick.one("nightly"))
    for _ in range(2):
        quick.run("nightly", status=1)
        assert f"latest still names the build {only['build']}" in quick.run("status").stdout


def test_test_takes_a_name_to_mean_its_published_image(quick, engine):
    name = f"{unique()}-linux-bookworm-note"
    engine.on("POST .*/images/create.*docker.io", Answer(404, {"message": "access denied"}))
    assert "build it first" in quick.run("test", name, status=2).stderr
    built = quick.one("build", "--push", name)
    assert quick.json("test", name)["ref"] == built["ref"]
    docker("tag", built["id"], name)
    assert "ref" not in quick.json("test", name)


def test_a_corrected_clock_neither_stops_the_nights_nor_erases_the_history(ws, imgd):
    ws.set(nightly={"schedule": time.strftime("%M %H * * *", time.gmtime(time.time() + DAY / 2))})
    ws.shift_clock(0)
    daemon = imgd(ws)
    until(lambda: daemon.get("/v1/status")["schedules"])
    for job, days in (1, 1), (2, 366):
        ws.shift_clock(days * DAY)
        daemon.wait(job)
    ws.shift_clock(DAY)
    until(lambda: "gone back" in daemon.get("/v1/status")["troubles"].get("clock", ""), 10)
    ws.shift_clock(2 * DAY)
    daemon.wait(3)
    assert [job["id"] for job in daemon.get("/v1/jobs")["jobs"]] == [3, 2, 1]
    assert not daemon.get("/v1/status")["troubles"].get("clock")


@pytest.mark.thorough
def test_a_history_that_has_really_aged_is_forgotten(ws):
    ws.set(daemon={"keep_for": "30d"})
    for day in range(6):
        ws.shift_clock(day * DAY * 9)
        ws.run("nightly")
    assert [job["id"] for job in ws.json("jobs")["jobs"]] == [6, 5, 4, 3]
