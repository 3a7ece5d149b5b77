"""`update` takes what passes, and names what does not."""

import json

import pytest

from support.cases import repeats
from support.golden import keeps_fields
from support.proxy import Answer
from support.servers import Channel, Index
from support.stack import BUILD_SETTINGS, REGISTRY, derive, inside, sh, unique

NAME = "t-linux-bookworm"
LOCK = "images/catalog.lock.json"


def locked(ws):
    sets = json.loads((ws.path / LOCK).read_text())["package_sets"].values()
    calls = (lines for each in sets for lines in each.values() if isinstance(lines, list))
    return dict(line.split()[:2] for lines in calls for line in lines)


def names(changes):
    return [change["package"] for change in changes]


def is_new(name):
    return f"grep -q ^2 /versions/{name}"


def start(ws, apt, packages, broken_if, **fields):
    """Locks the packages at 1.0, and then offers them at 2.0."""
    for name in packages:
        apt.add(name, "1.0")
    ws.only_checks()
    ws.go_lean()
    check = {"id": "works", "run": f"if {broken_if}; then echo it is broken; exit 1; fi"}
    ws.set(images=[{"name": NAME, "apt": packages, "checks": [check], **fields}], pin_packages=True)
    ws.run("lock")
    for name in packages:
        apt.add(name, "2.0")


@pytest.mark.thorough
def test_one_of_32_updates_is_named_within_7_trials(own_apt, apt):
    packages = [f"p{number:02}" for number in range(32)]
    start(own_apt, apt, packages, is_new("p21"))
    image = own_apt.one("update", status=1)
    assert [(c["package"], c["from"], c["to"]) for c in image["culprits"]] == [
        ("p21", "1.0", "2.0")
    ]
    assert image["trials"] <= 7 and len(image["changes"]) == 31
    assert locked(own_apt) == {name: "1.0" if name == "p21" else "2.0" for name in packages}
    assert inside(own_apt.one("build", NAME)["id"], "cat /versions/p20 /versions/p21") == "2.01.0"


@pytest.mark.thorough
def test_a_pair_that_breaks_only_together_is_found(own_apt, apt):
    start(own_apt, apt, ["aa", "bb", "cc", "dd", "ee"], f"{is_new('bb')} && {is_new('dd')}")
    report = own_apt.run("update", status=1).stdout
    assert "3 changes taken; broken by bb 1.0 → 2.0 together with dd 1.0 → 2.0 |" in report
    assert f"| apt | cc | 1.0 | 2.0 | {NAME} |" in report and "it is broken" in report
    assert locked(own_apt) == {"aa": "2.0", "bb": "1.0", "cc": "2.0", "dd": "1.0", "ee": "2.0"}


def test_what_needs_a_culprit_stays_behind_with_it_though_the_old_files_are_deleted(own_apt, apt):
    own_apt.set(mirror=f"{REGISTRY}/{unique()}")
    start(own_apt, apt, ["app", "lib", "other"], is_new("lib"))
    apt.add("app", "2.0", "lib (>= 2)", delete_old=True)
    apt.add("lib", "2.0", delete_old=True)
    assert own_apt.one("update", "--dry-run")["state"] == "pending"
    result = own_apt.json("update", status=1)
    (image,) = result["images"]
    keeps_fields("update", result)
    assert (names(image["culprits"]), names(image["changes"])) == (["lib"], ["other"])
    assert (
        image["verdict"] == "passed" and "pool/lib_1.0_all.deb" in (own_apt.path / LOCK).read_text()
    )
    own_apt.run("lock", "--check")


@pytest.mark.thorough
def test_the_base_can_be_the_culprit(own_apt, apt):
    start(own_apt, apt, ["aa", "bb"], "[ -e /moved ]")
    base = own_apt.catalog["bases"]["debian"] + ":12"
    before = own_apt.one("plan")["base"]
    derive(base, "RUN touch /moved", tag=base, push=True)
    image = own_apt.one("update", status=1)
    assert names(image["culprits"]) == ["base"] and names(image["changes"]) == ["aa", "bb"]
    assert own_apt.one("plan")["base"] == before


@pytest.mark.thorough
def test_a_failure_that_does_not_repeat_blames_nobody(own_apt, apt):
    apt.files["token"] = b"here"
    once = f"/usr/lib/apt/apt-helper download-file {apt.url}/token /tmp/token"
    start(own_apt, apt, ["aa", "bb", "cc"], "false", run=[once])
    apt.hooks.insert(0, ("/token", lambda _: Answer(404) if len(apt.seen("/token")) == 1 else None))
    image = own_apt.one("update")
    assert (image["verdict"], image["culprits"], len(image["changes"])) == ("flaky", [], 3)


@pytest.mark.thorough
def test_an_image_that_fails_anyway_keeps_its_lock_and_the_others_move(own_apt, apt):
    start(own_apt, apt, ["aa", "bb"], "true")
    own_apt.set(images=[*own_apt.catalog["images"], {"name": f"u{NAME}", "apt": ["aa", "bb"]}])
    own_apt.run("lock")
    keys, before = own_apt.by_name("key", "plan"), (own_apt.path / LOCK).read_text()
    assert set(own_apt.by_name("state", "update", "--dry-run").values()) == {"pending"}
    assert (own_apt.path / LOCK).read_text() == before

    broken, sound = own_apt.json("update", status=1)["images"]
    assert (broken["verdict"], broken["culprits"], sound["state"]) == ("failed", [], "updated")
    assert "fails without any update too" in broken["error"]
    assert [name for name, key in own_apt.by_name("key", "plan").items() if key == keys[name]] == [
        NAME
    ]
    assert own_apt.one("update", f"u{NAME}")["state"] == "current"


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_conda_and_pip_are_held_by_their_own_solvers(quick, later):
    channel, index = later(Channel()), later(Index())
    channel.add("data", "1")
    channel.add("reader", "1", "data")
    index.add("app", "1")
    index.add("extra", "1")
    check = {"id": "works", "run": "grep -v 3 /opt/conda/share/data.version"}
    entry = {
        "name": f"{NAME}-py3.11",
        "conda": ["reader"],
        "conda_channels": [f"{channel.url}/team"],
        "pip": ["app", "extra"],
    }
    quick.only_checks()
    quick.set(
        images=[{**entry, "pip_index": f"{index.url}/simple", "checks": [check]}], pin_packages=True
    )
    quick.run("lock")
    channel.add("data", "3")
    channel.add("reader", "2", "data")
    channel.add("reader", "3", "data >=3")
    index.add("app", "2")
    assert names(quick.one("update", status=1)["culprits"]) == ["data"]
    assert {"data": "1", "reader": "2", "app": "2", "extra": "1"}.items() <= locked(quick).items()


@pytest.mark.parametrize("where", ["remote", *repeats("here")])
def test_a_night_commits_the_lock_to_a_branch_of_its_own(own_apt, apt, tmp_path, where):
    ws, repository = own_apt, own_apt.path if where == "here" else tmp_path / "remote.git"
    start(ws, apt, ["aa"], "false")
    remote = {"git": {"url": str(repository)}, "update_branch": "bots/lock"}
    ws.set(nightly={"update": True, **(remote if where == "remote" else {})})
    branch = "bots/lock" if where == "remote" else "imgctl/update"
    ws.write(".gitignore", ".imgd")
    main = ws.commit()
    if where == "remote":
        sh("git", "clone", "-q", "--bare", ws.path, repository)

    def git(*arguments):
        return ws.git("-C", repository, *arguments)

    night = ws.json("nightly")
    assert git("rev-parse", "main", f"{branch}^", branch).split() == [
        main,
        main,
        night["update"]["commit"],
    ]
    assert "aa 2.0" in git("show", f"{branch}:{LOCK}") and "| aa | 1.0 | 2.0 |" in git(
        "log", "-1", branch
    )
    assert inside(night["images"][0]["id"], "cat /versions/aa") == "1.0" and not ws.git(
        "status", "--short"
    )
    if where == "remote":
        return

    assert ws.json("nightly")["update"]["commit"] == night["update"]["commit"]
    git("branch", "-f", "imgctl/update", "main")
    assert "somebody else's" in ws.json("nightly", status=2)["failures"][0]["cause"]
    assert git("rev-parse", "imgctl/update") == main


@pytest.mark.slow
def test_numpy_2_is_caught_under_an_extension_that_was_built_for_numpy_1(ws, bases):
    """This numexpr allows any NumPy. The limits, once lifted, stand for the passing of time."""
    entry = {"name": f"{NAME}-py3.11", "pip": ["numexpr==2.8.4", "numpy<2", "six<1.17", "idna<3.7"]}
    ws.set(images=[entry], pin_packages=True, bases=bases, build=BUILD_SETTINGS)
    ws.run("lock")
    ws.set(images=[{**entry, "pip": ["numexpr==2.8.4", "numpy", "six", "idna"]}])
    assert ws.one("lock")["detail"] == "0 packages changed"
    image = ws.one("update", status=1)
    print(json.dumps(image, indent=1))
    (culprit,) = image["culprits"]
    assert (culprit["package"], culprit["from"], culprit["to"][:2]) == ("numpy", "1.26.4", "2.")
    assert names(image["changes"]) == ["idna", "six"]
    inside(ws.one("build", "--all")["id"], "python -c 'import numexpr'")
