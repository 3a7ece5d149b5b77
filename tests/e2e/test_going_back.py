"""A rollback or a failed retest reaches all that consumers are given, and stays in force."""

import signal

import pytest

from support import arm, vendors
from support.proxy import Answer
from support.signing import Key
from support.stack import REGISTRY, inside, unique, until

pytestmark = pytest.mark.lean

PARENT, CHILD, GRANDCHILD = "p-linux-bookworm-note", "c-linux-bookworm", "g-linux-bookworm"
PLAIN = "t-linux-bookworm"
BOTH = ["linux/amd64", "linux/arm64"]
thorough = pytest.mark.thorough


def latest(ws, name):
    return ws.published(name).digest("latest")


def note(ws, text, check=None):
    ws.component("note", f"echo {text} >/note # {ws.salt}", check=check)


def publish(ws, *options, status=0):
    images = ws.json("build", "--push", *(options or ["--all"]), status=status)["images"]
    return {image["name"]: image for image in images}


def states(ws):
    """`status` wants a history, which any job starts."""
    if not (ws.path / ".imgd").exists():
        ws.run("nightly", "no-such-*", status=2)
    return ws.by_name("state", "status")


@pytest.fixture
def alone(quick):
    quick.salt = unique()
    quick.only_checks("os")
    quick.set(images=[PARENT])
    note(quick, "good")
    return quick


@pytest.fixture
def key(alone):
    alone.set(signing_key={"file": "~/ci.pem"})
    return Key(alone.home / "ci")


@pytest.fixture
def two(alone, small_base):
    """Its base has two platforms."""
    arm.pretend(alone, small_base)
    return alone


def found_family(ws, grandchild=False, **parent):
    """Publishes a good generation and then a bad one."""
    images = [{"name": PARENT, **parent}, {"name": CHILD, "from": PARENT, "tags": ["stable"]}]
    ws.set(images=images + [{"name": GRANDCHILD, "from": CHILD}] * grandchild)
    good = publish(ws)
    note(ws, "bad")
    return good, publish(ws)


def assert_back_on(ws, good):
    assert {name: latest(ws, name) for name in good} == {n: i["digest"] for n, i in good.items()}
    assert ws.published(CHILD).digest("stable") == good[CHILD]["digest"]


def forbid_bad(ws):
    """The check is the parent's alone, so that nothing on top of it fails by itself."""
    parent, *others = ws.catalog["images"]
    ws.set(images=[{**parent, "checks": [{"id": "good", "run": "grep good /note"}]}, *others])


def test_a_child_goes_back_with_its_parent_and_verify_refuses_what_was_left(alone, key, repo):
    good, bad = found_family(alone)
    (child,) = alone.json("rollback", PARENT)["descendants"]
    assert (child["digest"], child["held"]) == (good[CHILD]["digest"], bad[CHILD]["build"])
    assert_back_on(alone, good)
    assert alone.json("ref", CHILD)["digest"] == good[CHILD]["digest"]
    assert states(alone) == {PARENT: "held", CHILD: "held"}
    assert {n: (i["action"], i["digest"]) for n, i in publish(alone).items()} == {
        name: ("none", image["digest"]) for name, image in good.items()
    }
    for name in good:
        assert "--allow-held" in key.verify(bad[name]["ref"])["error"]
        assert key.verify(bad[name]["ref"], "--allow-held")["status"] == 0
        assert key.verify(good[name]["ref"])["status"] == 0

    source, far = f"{alone.published(PARENT)}:latest", repo()
    for copy, status in [
        (f"{far}/{PARENT}:latest", 0),
        (f"{far}:v1", 0),
        (f"{far}/{CHILD}:latest", 1),
        (f"{far}:{PARENT}-py3-latest", 1),
    ]:
        alone.run("sync", source, copy)
        assert key.verify(copy)["status"] == status, copy
    assert key.verify(copy, "--allow-renamed")["status"] == 0

    note(alone, "bad", check="fail broken")
    assert alone.by_name("action", "plan")[PARENT] == "test"
    assert "the build that latest named" in publish(alone, PARENT, status=1)[PARENT]["error"]
    assert "latest still names" in publish(alone, PARENT, status=1)[PARENT]["error"]
    assert states(alone) == {PARENT: "failing", CHILD: "failing"}
    for name in good:
        alone.run("ref", name, status=1)
        assert key.verify(good[name]["ref"])["verdict"] == "failed"


@thorough
@pytest.mark.parametrize("platforms", [BOTH[:1], BOTH], ids=["plain", "index"])
def test_a_failed_retest_takes_back_all_that_is_built_on_it(two, key, platforms):
    good, bad = found_family(two, grandchild=True, platforms=platforms)
    catalog = two.catalog["images"]
    forbid_bad(two)
    publish(two, "--no-promote", PARENT, status=1)
    assert_back_on(two, bad)
    publish(two, "--no-build", PARENT, status=1)
    assert_back_on(two, good)
    for name in CHILD, GRANDCHILD:
        two.run("ref", name, status=1)
        assert key.verify(bad[name]["ref"])["verdict"] == "failed"
        assert key.verify(bad[name]["ref"], "--platform=amd64")["verdict"] == "failed"
        assert key.verify(good[name]["ref"])["status"] == 0

    # The check was a mistake.
    two.set(images=catalog)
    assert "build" not in {image["action"] for image in publish(two).values()}
    assert_back_on(two, bad)
    assert key.verify(bad[GRANDCHILD]["ref"])["status"] == 0


@thorough
@pytest.mark.parametrize("platforms", [BOTH[:1], BOTH], ids=["plain", "index"])
def test_a_rollback_reaches_grandchildren_until_the_parent_is_rebuilt(two, key, platforms):
    good, bad = found_family(two, grandchild=True, platforms=platforms)
    two.run("rollback", PARENT)
    assert_back_on(two, good)
    assert {image["action"] for image in publish(two).values()} == {"none"}
    assert two.json("ref", GRANDCHILD)["digest"] == good[GRANDCHILD]["digest"]
    for options in [], ["--platform=amd64"]:
        assert key.verify(bad[GRANDCHILD]["ref"], *options)["status"] == 1
        assert key.verify(good[GRANDCHILD]["ref"], *options)["status"] == 0

    publish(two, "--rebuild", PARENT)
    assert "its parent changed" in publish(two)[GRANDCHILD]["reason"]
    assert inside(two.json("ref", GRANDCHILD)["ref"], "cat /note") == "bad"
    assert set(states(two).values()) == {"ok"}


@thorough
def test_a_child_with_no_build_on_the_earlier_parent_is_failing_until_it_has_one(alone):
    publish(alone)
    note(alone, "bad")
    alone.set(images=[PARENT, {"name": CHILD, "from": PARENT, "run": ["grep bad /note"]}])
    publish(alone)
    assert f"{CHILD} is failing" in alone.run("rollback", PARENT).stderr
    assert states(alone)[CHILD] == "failing"
    assert "is rolled back" in publish(alone, status=1)[CHILD]["error"]
    alone.run("ref", CHILD, status=1)
    alone.set(images=[PARENT, {"name": CHILD, "from": PARENT}])
    publish(alone)
    assert inside(alone.json("ref", CHILD)["ref"], "cat /note") == "good"


@thorough
def test_a_rollback_that_was_killed_before_the_child_is_only_finished(alone, front):
    publish(alone)
    note(alone, "good too")
    good, bad = found_family(alone)
    alone.set(registry=front.before(alone.catalog["registry"]))
    killed = front.on(f"PUT .*/{CHILD}/", lambda _: process.kill() or Answer(500), 1)
    process = alone.start("rollback", PARENT)
    alone.finish(process, -signal.SIGKILL)
    assert killed and alone.run("ref", CHILD, status=1)
    assert alone.json("rollback", PARENT)["held"] == bad[PARENT]["build"]
    assert {name: latest(alone, name) for name in good} == {n: i["digest"] for n, i in good.items()}


@pytest.fixture
def stocked(own_apt, apt):
    """Two packages at version 1."""
    own_apt.only_checks("os")
    apt.add("bad", "1")
    apt.add("other", "1")
    own_apt.set(images=[{"name": PARENT, "apt": ["bad", "other"]}])
    return own_apt


@thorough
def test_an_update_does_not_bring_back_a_package_that_was_rolled_back(stocked, apt):
    ws = stocked
    child = {"name": CHILD, "from": PARENT, "apt": ["tool"], "run": ["test -e /versions/tool"]}
    apt.add("tool", "1")
    ws.set(pin_packages=True, images=[*ws.catalog["images"], child])
    ws.run("lock")
    commit, good = ws.commit(), publish(ws)
    apt.add("bad", "2")
    ws.run("update")
    publish(ws)
    advice = ws.json("rollback", PARENT)["advice"]
    assert "still has bad 2" in advice and f"git checkout {commit[:12]}" in advice

    apt.add("other", "2")
    apt.add("tool", "2")
    ws.run("update")
    for _ in range(2):
        night = ws.json("nightly")
        assert "bad 2" in night["warnings"][0]
        for name, image in good.items():
            assert latest(ws, name) == ws.json("ref", name)["digest"] == image["digest"]
    assert night["counts"]["unchanged"] == 2

    apt.add("bad", "3")
    ws.run("update")
    assert inside(publish(ws)[CHILD]["ref"], "cat /versions/bad") == "3"
    assert latest(ws, CHILD) != good[CHILD]["digest"]


@thorough
def test_an_edit_does_not_bring_back_an_unlocked_package_until_that_is_asked_for(stocked, apt):
    good = publish(stocked)[PARENT]
    apt.add("bad", "2")
    publish(stocked, "--rebuild", PARENT)
    assert stocked.json("rollback", PARENT)["suspects"] == ["bad 2"]
    stocked.set(defaults={"env": {"EDIT": "1"}})
    edited = publish(stocked)[PARENT]
    assert "held" in edited["reason"] and "(bad 2)" in edited["warnings"][0]
    assert edited["digest"] == latest(stocked, PARENT) == good["digest"]
    assert stocked.json("ref", PARENT)["digest"] == good["digest"]
    assert not stocked.published(PARENT).digest(edited["key"])


@thorough
@pytest.mark.parametrize("platforms", [BOTH[:1], BOTH], ids=["plain", "index"])
def test_what_was_rolled_back_returns_with_a_rebuild_and_then_stays(two, platforms):
    def edit(value):
        two.set(images=[{"name": PARENT, "platforms": platforms, "env": {"EDIT": value}}])

    edit("1")
    good = publish(two)[PARENT]
    note(two, "bad")
    edit("2")
    publish(two, "--no-promote", PARENT)
    edit("1")
    publish(two)
    two.run("rollback", PARENT)
    for value in "2", "3", "3":
        edit(value)
        assert publish(two)[PARENT]["held"]
        assert latest(two, PARENT) == two.json("ref", PARENT)["digest"] == good["digest"]
    assert (
        publish(two, "--rebuild", PARENT)[PARENT]["digest"] == latest(two, PARENT) != good["digest"]
    )
    edit("4")
    assert publish(two)[PARENT]["promoted"] and states(two) == {PARENT: "ok"}


@thorough
def test_latest_is_not_asked_for_what_only_the_held_recipe_installs(stocked):
    stocked.set(images=[{"name": PARENT, "apt": ["other"]}])
    good = publish(stocked)[PARENT]
    stocked.component("extra", "touch /extra", check="test -e /extra || fail missing; pass there")
    stocked.set(images=[{"name": PARENT, "apt": ["bad", "other"], "with": ["extra"]}])
    publish(stocked)
    stocked.run("rollback", PARENT)
    assert publish(stocked)[PARENT]["verdict"] == "passed"
    assert latest(stocked, PARENT) == good["digest"] and stocked.one("plan")["action"] == "none"


@thorough
def test_latest_is_held_to_new_checks_though_the_new_recipe_does_not_build(alone):
    good = publish(alone)[PARENT]
    note(alone, "bad")
    publish(alone)
    alone.component("note", "exit 1", check="grep good /note || fail bad; pass good")
    publish(alone, status=1)
    assert latest(alone, PARENT) == good["digest"]


@thorough
def test_verify_refuses_a_pull_requests_build_until_it_is_promoted(alone, key):
    alone.set(registry=None, repository=f"{REGISTRY}/{unique()}")
    first = publish(alone)[PARENT]
    note(alone, "proposed")
    proposed = publish(alone, "--no-promote", PARENT)[PARENT]
    assert "--allow-unpromoted" in key.verify(proposed["ref"])["error"]
    assert key.verify(proposed["ref"], "--allow-unpromoted")["status"] == 0
    publish(alone)
    note(alone, "later")
    publish(alone)
    assert key.verify(proposed["ref"])["status"] == key.verify(first["ref"])["status"] == 0


@thorough
@pytest.mark.parametrize("platforms", [BOTH[:1], BOTH], ids=["plain", "index"])
def test_a_failure_that_cannot_be_marked_has_status_3_and_stays_in_sight(two, front, platforms):
    two.set(images=[{"name": PARENT, "platforms": platforms}])
    publish(two)
    two.set(registry=front.before(two.catalog["registry"]))
    refused = front.on("PUT .*/manifests/fail-", Answer(403))
    note(two, "good", check="fail broken")
    image = two.one("nightly", status=3)
    assert refused and "the check 'note' failed" in image["error"]
    assert "could not be marked" in image["error"] and "latest still names" in image["warnings"][-1]
    assert states(two) == {PARENT: "failing"}


def stall(ws, engine, *arguments):
    """Starts a run, and holds it at its first build until `go` is set."""
    go = engine.hold("POST .*/build")
    process = ws.start("build", "--push", *arguments)
    until(go.reached.is_set)
    return go, process


@pytest.mark.parametrize(
    "skew", [0, pytest.param(3600, marks=thorough), pytest.param(-3600, marks=thorough)]
)
def test_a_change_that_is_reverted_while_it_builds_is_not_promoted(alone, engine, skew):
    good = publish(alone)[PARENT]
    note(alone, "bad")
    alone.env["IMGCTL_CLOCK_FILE"] = str(alone.write("../clock", str(skew)))
    go, slow = stall(alone, engine, PARENT)
    del alone.env["IMGCTL_CLOCK_FILE"]
    before = alone.published(PARENT).tags()
    note(alone, "good")
    publish(alone)
    after = alone.published(PARENT).tags()
    publish(alone)
    assert before < after == alone.published(PARENT).tags()
    note(alone, "bad")
    go.set()
    assert "a run that started later" in alone.finish(slow).stderr
    assert latest(alone, PARENT) == good["digest"]


@thorough
def test_the_page_has_images_await_a_gpu_once_the_catalog_asks_for_one(alone):
    check = {"id": "own", "run": "true", "gpu": True}
    alone.set(gpu="off", images=[{"name": PARENT, "checks": [check]}])
    alone.run("nightly")
    assert states(alone) == {PARENT: "ok"}
    alone.set(gpu=None)
    for _ in range(2):
        image = alone.one("status")
        assert (image["state"], image["awaits_gpu"]) == ("candidate", True)
        alone.run("nightly")


@thorough
@pytest.mark.parametrize("platforms", [BOTH[:1], BOTH], ids=["plain", "index"])
def test_each_job_finds_the_last_ones_build_behind_an_old_list(two, front, platforms):
    check = {"id": "own", "run": "true", "gpu": True}
    two.set(images=[{"name": PARENT, "platforms": platforms, "checks": [check]}])
    cache = vendors.CachedLists(front)
    two.set(registry=front.before(two.catalog["registry"]))
    for platform in platforms:
        candidate = publish(two, f"--platform={platform}", PARENT)[PARENT]
    assert two.json("ref", "--candidate", PARENT)["digest"] == candidate["digest"]
    publish(two, "--no-build", "--gpu=off", PARENT)
    assert cache.stale and latest(two, PARENT) == candidate["digest"]


@thorough
def test_branches_whose_checks_pass_different_members_each_keep_their_index(two):
    def branch(refused, *options, status=0):
        check = {"id": "own", "run": f'test "$(cat /note)" != {refused}'}
        two.set(images=[{"name": PARENT, "platforms": BOTH, "checks": [check]}])
        return publish(two, *options, PARENT, status=status)[PARENT]

    note(two, "$RANDOM$RANDOM$RANDOM")
    branch("nothing")
    ours = branch("nothing", "--rebuild", "--platform=amd64")
    refused = inside(ours["members"][0]["ref"], "cat /note")
    branch(refused, "--no-promote", status=1)
    theirs = branch(refused, "--no-promote")
    tags = two.published(PARENT).tags()
    assert branch("nothing")["digest"] == ours["digest"] != theirs["digest"]
    assert branch(refused, "--no-promote")["digest"] == theirs["digest"]
    assert two.published(PARENT).tags() == tags


@pytest.fixture
def on_paper(paper):
    """Gives a function that commits a new recipe, and makes up its promoted build."""
    bases = paper.catalog["bases"]
    paper.set(bases={**bases, "micromamba": bases["debian"] + ":12"})

    def promote(day, **entry):
        paper.set(images=[{"name": PLAIN, "env": {"DAY": str(day)}, **entry}])
        commit, plan = paper.commit(), paper.one("plan")
        stamp = f"2020010{day}T000000Z-1"
        digest = paper.published(PLAIN).build(plan["key"], stamp, plan["checks_hash"], True)
        return {"commit": commit, "digest": digest, "build": f"{plan['key']}-{stamp}"}

    return promote


def test_status_has_a_made_up_image_await_a_gpu_when_gpu_off_is_taken_out(paper, on_paper):
    paper.set(gpu="off")
    on_paper(1, checks=[{"id": "own", "run": "true", "gpu": True}])
    assert states(paper) == {PLAIN: "ok"}
    paper.set(gpu=None)
    assert states(paper) == {PLAIN: "candidate"}


def test_rollback_goes_to_the_build_that_is_named_and_ref_gives_none_that_is_newer(paper, on_paper):
    first, second, third = map(on_paper, (1, 2, 3))
    published = paper.published(PLAIN)
    published.build("b" * 16, "20200101T120000Z-1", paper.one("plan")["checks_hash"])
    for build, status, said in [
        ("nonsense", 2, "has no build 'nonsense'"),
        (third["build"], 1, "names it already"),
        ("b" * 16 + "-20200101T120000Z-1", 1, "never promoted"),
    ]:
        assert said in paper.run("rollback", PLAIN, "--to", build, status=status).stderr
    for _ in range(2):
        done = paper.json("rollback", PLAIN, "--to", f"build-{first['build']}")
        assert done["digest"] == published.digest("latest") == first["digest"]
    held = {digest for tag, digest in published.digests().items() if tag.startswith("hold-")}
    assert held == {second["digest"], third["digest"]}
    assert "holds it" in paper.run("rollback", PLAIN, "--to", second["build"], status=1).stderr

    assert paper.json("ref", PLAIN, "--rev", second["commit"])["digest"] == first["digest"]
    on_paper(4)
    for options in [], ["--wait"]:
        said = paper.run("ref", PLAIN, "--rev", second["commit"], *options, status=1).stderr
        assert "a rollback holds" in said
