"""`from`: an image on top of another. And `tags`, which follow `latest`."""

import pytest

from support.cases import repeats
from support.oci import Repository
from support.stack import REGISTRY, inside, unique

pytestmark = pytest.mark.lean

PARENT, CHILD = "p-linux-bookworm-note", "c-linux-bookworm"
thorough = pytest.mark.thorough


@pytest.fixture
def family(quick):
    child = {"name": CHILD, "from": PARENT, "run": ["cp /note /copy"]}
    quick.set(images=[child, PARENT], defaults={"run": ["mkdir /once"]})
    return quick


def latest(ws, name):
    return ws.published(name).digest("latest")


def lies_on(ws, child, parent):
    under = ws.published(parent).manifest("latest")["layers"]
    return ws.published(child).manifest("latest")["layers"][: len(under)] == under


@pytest.mark.thorough
def test_a_child_follows_its_parents_tested_digest_and_stays_when_that_fails(family):
    assert family.by_name("reason", "build", "--push", CHILD) == {PARENT: "new", CHILD: "new"}
    assert lies_on(family, CHILD, PARENT)
    assert family.one("build", "--push", CHILD)["reason"] == "up to date"

    family.run("build", "--push", "--rebuild", PARENT)
    family.run("ref", "--candidate", CHILD, status=1)
    child = family.one("build", "--push", CHILD)
    assert child["reason"] == "its parent changed"
    assert child["base"]["digest"] == latest(family, PARENT)

    tags = family.published(CHILD).digests()
    family.component("note", "echo new >/note", check="fail broken")
    assert family.by_name("reason", "plan")[CHILD] == "parent changed"
    errors = family.by_name("error", "build", "--push", "--all", status=1)
    assert errors[CHILD] == f"its parent, {PARENT}, failed"
    assert family.published(CHILD).digests() == tags


@thorough
def test_rebuilding_a_child_leaves_its_parent_and_a_rollback_takes_the_child_along(family):
    family.component("note", "echo first >/note")
    family.run("build", "--push", "--all")
    first = latest(family, PARENT)
    family.one("build", "--push", "--rebuild", CHILD)
    assert latest(family, PARENT) == first

    family.component("note", "echo second >/note")
    family.run("build", "--push", "--all")
    family.run("rollback", PARENT)
    refs = family.by_name("ref", "build", "--push", "--all")
    assert inside(refs[CHILD], "cat /copy; id -un").split() == ["first", "jenkins"]
    assert family.by_name("action", "plan") == {CHILD: "none", PARENT: "none"}


@thorough
def test_a_child_of_a_candidate_is_a_candidate(family):
    check = {"id": "own", "run": "true", "gpu": True}
    family.set(images=[{"name": PARENT, "checks": [check]}, {"name": CHILD, "from": PARENT}])
    family.run("build", "--push", "--all")
    assert latest(family, CHILD) is None
    jobs = family.json("matrix", "--format=gitlab")["jobs"]
    assert [job.get("after") for job in jobs] == [None, jobs[0]["id"], jobs[0]["id"]]
    family.run("build", "--push", "--no-build", "--gpu=off", CHILD)
    assert lies_on(family, CHILD, PARENT)


@thorough
def test_an_own_dockerfile_starts_from_the_parent_also_without_a_registry(family):
    family.write(
        "app/Dockerfile",
        "ARG BASE_IMAGE\nFROM ${BASE_IMAGE} AS release\nENV APP=yes\nFROM scratch\n",
    )
    child = {"name": CHILD, "from": PARENT, "dockerfile": "app/Dockerfile", "target": "release"}
    family.set(images=[PARENT, child], registry=None)
    refs = family.by_name("ref", "build", CHILD)
    assert (
        inside(refs[CHILD], "cat /note; echo $APP") == inside(refs[PARENT], "cat /note") + "\nyes"
    )
    family.run("render", CHILD, "-o", "out")
    assert f"FROM {PARENT} AS release" in (family.path / "out/Dockerfile").read_text()

    family.write("app/Dockerfile", f"FROM {family.catalog['bases']['debian']}:12 AS release\n")
    assert "does not start from" in family.one("plan", CHILD, status=2)["error"]


@pytest.fixture
def locked_family(own_apt, apt):
    """It is locked with the package `needed` at 1, which is now offered at 2."""
    apt.add("needed", "1")
    apt.add("tool", "1", depends="needed")
    child = {"name": CHILD, "from": PARENT, "apt": ["tool"]}
    own_apt.set(pin_packages=True, images=[child, {"name": PARENT, "apt": ["needed"]}])
    own_apt.run("lock")
    own_apt.run("lock", "--check")
    apt.add("needed", "2")
    return own_apt


def test_a_childs_packages_are_locked_and_updated_on_its_parents(locked_family):
    ws = locked_family
    assert ws.by_name("state", "update", PARENT) == {PARENT: "updated", CHILD: "updated"}
    ws.run("lock", "--check")
    refs = ws.by_name("ref", "build", "--push", "--all")
    assert inside(refs[CHILD], "cd /versions; grep -H . *").split() == ["needed:2", "tool:1"]


def test_a_parent_takes_only_what_its_child_passes_with(locked_family):
    child, parent = locked_family.catalog["images"]
    check = {"id": "old", "run": "grep 1 /versions/needed"}
    locked_family.set(images=[{**child, "checks": [check]}, parent])
    culprits = locked_family.by_name("culprits", "update", status=1)[PARENT]
    assert [culprit["package"] for culprit in culprits] == ["needed"]
    locked_family.set(images=[{**child, "checks": [{**check, "run": "false"}]}, parent])
    assert "stays as it was" in locked_family.by_name("error", "update", status=1)[PARENT]
    locked_family.run("lock", "--check")


@thorough
def test_a_night_does_not_propose_an_update_that_a_child_holds_back(own_apt, apt):
    apt.add("needed", "1")
    apt.add("other", "1")
    check = {"id": "old", "run": "grep 1 /versions/needed"}
    images = [
        {"name": PARENT, "apt": ["needed"]},
        {"name": CHILD, "from": PARENT, "apt": ["other"], "checks": [check]},
        {"name": "o-linux-bookworm", "apt": ["other"]},
    ]
    own_apt.set(pin_packages=True, nightly={"update": True}, images=images)
    own_apt.run("lock")
    own_apt.write(".gitignore", ".imgd")
    own_apt.commit()
    apt.add("needed", "2")
    apt.add("other", "2")
    own_apt.run("nightly")
    proposed = own_apt.git("show", "imgctl/update:images/catalog.lock.json")
    assert "other 2" in proposed and "needed 1" in proposed and "needed 2" not in proposed


def test_tags_move_with_latest_and_with_a_rollback(quick, registry):
    elsewhere = Repository(f"{registry().host}/team/ci")
    own = quick.published(PARENT)
    quick.set(images=[{"name": PARENT, "tags": ["v1", f"{elsewhere}:{{name}}"]}])

    def named():
        return {own.digest("latest"), own.digest("v1"), elsewhere.digest(PARENT)}

    first = quick.one("build", "--push", PARENT)["digest"]
    assert named() == {first}
    quick.component("note", f": {unique()}")
    quick.run("build", "--push", "--no-promote", PARENT)
    assert named() == {first}
    second = quick.one("build", "--push", PARENT)["digest"]
    assert named() == {second} != {first}
    quick.run("rollback", PARENT)
    assert named() == {first}


@thorough
def test_a_tag_that_is_new_or_could_not_move_is_made_up_for(quick, registry):
    server = registry()
    elsewhere = Repository(f"{server.host}/team/ci")
    digest = quick.one("build", "--push", PARENT)["digest"]
    near = Repository(f"{REGISTRY}/{unique()}/ci")
    quick.set(images=[{"name": PARENT, "tags": [f"{elsewhere}:a", f"{near}:b"]}])
    assert "one of its tags" in quick.one("plan")["reason"]
    assert len(quick.json("matrix", "--format=gitlab", "--changed")["jobs"]) == 1
    server.stop()
    assert (
        f"{elsewhere}:a could not follow" in quick.one("build", "--push", PARENT, status=3)["error"]
    )
    assert near.digest("b") == digest
    server.start()
    assert quick.one("build", "--push", PARENT)["action"] == "none"
    assert elsewhere.digest("a") == digest and quick.one("plan")["reason"] == "up to date"


@pytest.mark.parametrize(
    ("tags", "said"),
    [
        (["r.example.com/ci/x:1", " R.example.com/ci/x:1 "], f"both {CHILD} and {PARENT}, on line"),
        (["latest", "v1"], "keeps by itself"),
        *repeats(
            (["v1", f"r.example.com/ci/{PARENT}:v1"], "claim"),
            (["v1", f"r.example.com/ci/{PARENT}:0123456789abcdef"], "keeps by itself"),
            (["v1", "r.example.com/ci/x"], "neither a tag nor"),
            (["v1", "py{py}"], "{slot}"),
        ),
    ],
)
def test_a_tag_that_is_not_an_images_own_is_refused(ws, tags, said):
    images = [
        {"name": name, "tags": [tag]} for name, tag in zip([PARENT, CHILD], tags, strict=True)
    ]
    ws.set(registry="r.example.com/ci", images=images)
    assert said in ws.run("list", status=2).stderr


def test_bump_takes_parents_and_tags_along(ws):
    parent = {"name": "p-linux-jammy-py3.11", "tags": ["r.example.com/ci:jammy-py3.11"]}
    ws.set(images=[parent, {"name": "c-linux-jammy", "from": parent["name"]}])
    ws.run("bump", "python", "3.11", "3.12")
    assert "3.11" not in (ws.path / "images/catalog.yaml").read_text()
