"""What worked in the last good build must go on working. Here that is a program which, in an image
with no past, would only warn."""

import pytest

from support.plant import examine, plant, statuses
from support.proxy import Answer
from support.signing import Key

pytestmark = pytest.mark.lean

NAME = "past-linux-bookworm-note"  # No other test may leave a tag of this name in the engine.
TOOL = "cp /bin/true /usr/local/bin/tool"
BREAK = "sed -i s/libc.so.6/libq.so.6/ /usr/local/bin/tool"


def build(ws, script, status=0):
    ws.component("note", script)
    return ws.one("build", "--push", NAME, status=status)


def test_what_worked_in_latest_fails_a_build_and_a_test_against_it(quick):
    good = build(quick, TOOL)
    bad = build(quick, f"{TOOL}; {BREAK}", 1)
    assert statuses(bad)["promised-programs"] == "warned"
    assert f"`load tool` worked in the build {good['build']}, and no longer" in bad["error"]
    assert quick.published(NAME).digest("latest") == good["digest"]
    against = examine(quick, bad["id"], ["promised-programs"], 1, "--against", NAME)
    assert statuses(against) == {"promised-programs": "warned", "regressions": "failed"}


@pytest.mark.thorough
def test_update_holds_its_trials_against_latest(own_apt, apt):
    apt.add("lib", "1.0")
    own_apt.only_checks("promised-programs")
    own_apt.component("tool", f"{TOOL}; ! grep -q ^2 /versions/lib || {BREAK}", late=True)
    own_apt.set(images=[{"name": NAME, "apt": ["lib"], "with": ["tool"]}], pin_packages=True)
    own_apt.run("lock")
    own_apt.run("build", "--push", NAME)
    apt.add("lib", "2.0")
    image = own_apt.one("update", status=1)
    assert [change["package"] for change in image["culprits"]] == ["lib"]


@pytest.mark.thorough
def test_what_is_gone_is_no_regression_and_a_waiver_lets_one_through(quick):
    quick.set(signing_key={"file": str(Key(quick.home / "key").private)})
    build(quick, f"{TOOL}; {TOOL}2")
    assert statuses(build(quick, TOOL))["regressions"] == "passed"
    build(quick, f"{TOOL}; {BREAK}", 1)
    quick.set(defaults={"waive": {"regressions": "nobody uses it"}})
    assert statuses(build(quick, f"{TOOL}; {BREAK}"))["regressions"] == "waived"
    quick.set(defaults=None)
    assert build(quick, f"{TOOL}; {BREAK}; touch /next")["verdict"] == "passed"


@pytest.mark.thorough
def test_a_registry_that_cannot_give_the_evidence_is_no_verdict(quick, front):
    quick.go_through(front, NAME)
    good = build(quick, TOOL)
    front.on("GET .*/(referrers|manifests/sha256-)", Answer(503))
    assert "what worked in `latest`" in build(quick, f"{TOOL}; {BREAK}", 3)["error"]
    assert quick.published(NAME).digest("latest") == good["digest"]


@pytest.mark.thorough
def test_what_is_still_there_and_out_of_reach_is_a_regression(ws, workshop_base):
    script = f"{TOOL}; python3 -m venv --without-pip /opt/venv; touch /app.py"
    before = plant(workshop_base, script, "ENV PATH=/opt/venv/bin:$PATH", "CMD python3 /app.py")
    script = "chmod -x /usr/local/bin/tool; echo 1/0 >/app.py"
    after = plant(before, script, "ENV PATH=/usr/local/bin:/usr/bin", "CMD python3 -u /app.py")
    error = examine(ws, after, ["regressions"], 1, "--against", before)["error"]
    for use in "load tool", "find /opt/venv on PATH", "start the image":
        assert f"`{use}` worked in" in error


@pytest.mark.thorough
def test_an_import_is_tried_again_though_it_has_become_a_dependency(ws, workshop_base):
    before = plant(workshop_base, "package helper; record helper-1 helper")
    after = plant(before, "package helper 'import gone'; package app; record app-1 app helper")
    assert statuses(examine(ws, after, ["imports"], 0)) == {"imports": "passed"}
    result = examine(ws, after, ["regressions"], 1, "--against", before)
    assert "`import helper` worked in" in result["error"]
    assert (
        statuses(examine(ws, before, ["regressions"], 0, "--against", after))["regressions"]
        == "passed"
    )
    assert "needs --against" in ws.run("test", after, "--only=regressions", status=2).stderr
    assert (
        "--against" in ws.run("test", after, "--against", f"{after}-gone", status=(1, 2, 3)).stderr
    )
