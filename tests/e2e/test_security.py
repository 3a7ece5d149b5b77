"""From an advisory to a fix: the base's upgrades, `update --security`, and the night."""

import json
import time

import pytest

from support.cases import repeats
from support.golden import keeps_fields
from support.osv import Osv, now, osv_scanner, record
from support.pages import Site
from support.projects import add_sdist, source
from support.proxy import Answer, Proxy
from support.servers import Channel, Index
from support.stack import REGISTRY, derive, inside, unique

PLAIN, NAME = "t-linux-bookworm", "t-linux-bookworm-py3.11"
LOCK = "images/catalog.lock.json"
thorough = pytest.mark.thorough


def moves(image):
    return {change["package"]: change["to"] for change in image["changes"]}


def with_a_base_step(ws, package="bash"):
    """The base is upgraded by the step that installs the packages of the component `base`."""
    packages = {"default": [package], "rpm": [package]}
    ws.component("base", "", check=":", internal=True, order=10, always=True, packages=packages)
    ws.only_checks()
    ws.go_lean()


@pytest.fixture
def index(later, near_conda):
    return later(Index())


@pytest.fixture
def osv(quick):
    quick.set(advisories="osv", pin_packages=True)
    return Osv(quick.path / "osv", "PyPI", "Debian:12")


def with_pip(ws, base, apt, index, pip, *installed):
    ws.start_from(apt.serve(base, *installed))
    with_a_base_step(ws)
    ws.set(images=[{"name": NAME, "pip_index": f"{index.url}/simple", "pip": pip}])
    ws.run("lock")


def test_a_night_proposes_the_fixes_and_the_next_publishes_them(
    quick, small_base, apt, index, osv, later
):
    ws, chat = quick, later(Proxy())
    chat.on("", Answer())
    ws.env["IMGCTL_WEBHOOK"] = f"http://{chat.host}/hook"
    apt.add("libseal1", "1.0-1", Source="seal")
    apt.add("calm", "1.0-1")
    index.add("app", "1", "dep")
    index.add("dep", "1.0")
    with_pip(ws, small_base, apt, index, ["app"], "libseal1", "calm")
    ws.write(".gitignore", ".imgd\nosv")
    site = later(Site(ws))
    ws.commit()

    def night():
        result = site.wait(site.submit("nightly"))["result"]
        assert result["status"] == 0, result
        return result, json.loads(chat.requests[-1].body)["text"]

    apt.add("libseal1", "1.0-2", Source="seal")
    apt.add("calm", "2.0-1")
    index.add("app", "2", "dep")
    for version in ("1.1", "1.2", "2.0"):
        index.add("dep", version)
    osv.add("DEBIAN-CVE-2026-1", "Debian:12", "seal", "fixed 1.0-2")
    osv.add("PYSEC-2026-2", "PyPI", "dep", "fixed 1.1")
    first, told = night()
    (update,) = first["update"]["images"]
    assert (moves(update), update["verdict"]) == ({"libseal1": "1.0-2", "dep": "1.1"}, "passed")
    keeps_fields("update-security", first["update"])
    for text in (told, str(site.page().text), ws.git("log", "-1", "imgctl/update")):
        assert "CVE-2026-1" in text and "PYSEC-2026-2" in text
    assert ws.json("audit", status=1)["advisories"]

    ws.git("merge", "-q", "imgctl/update")
    second, told = night()
    (image,) = second["images"]
    assert image["action"] == "build" and max(image["to_pull"], image["to_pull_classic"]) < 10e6
    assert "2026-" not in told and "commit" not in second["update"]
    script = "cat /versions/libseal1 /versions/calm; bash -lc 'python -c \"import dep; print(dep.VERSION)\"'"
    assert inside(image["ref"], script) == "1.0-21.0-11.1"
    assert ws.one("audit")["advisories"] == []

    # The rest is here since each new Python costs much.
    assert ("DSA-0", "glibc") in scan(osv, json.loads(ws.run("inventory", image["ref"]).stdout))
    index.times["files/dep-2.0-py3-none-any.whl"] = now()
    ws.set(cooldown="3d")
    assert moves(ws.one("update", "--package", "Dep", "--dry-run")) == {"dep": "1.2"}
    osv.add("MAL-2026-1", "PyPI", "app", versions=["1"])
    assert "MAL-2026-1 lists app 1" in ws.run("build", "--rebuild", NAME, status=1).stderr


def scan(osv, inventory):
    """osv-scanner finds an advisory of libc6 only by the name of its source."""
    osv.add("DSA-0", "Debian:12", "glibc")
    return osv_scanner(osv, inventory)


@pytest.mark.parametrize("update", [None, *repeats(True)])
def test_a_fix_that_breaks_the_image_waits_for_a_newer_one(quick, small_base, apt, osv, update):
    ws = quick
    for name in ("aa", "bb"):
        apt.add(name, "1")
    ws.start_from(apt.serve(small_base, "aa", "bb"))
    with_a_base_step(ws)
    check = {"id": "works", "run": "grep -v 2 /versions/bb"}
    ws.set(images=[{"name": PLAIN, "checks": [check]}], nightly={"update": update})
    ws.run("lock")
    ws.write(".gitignore", ".imgd\nosv")
    ws.commit()
    for name in ("aa", "bb"):
        apt.add(name, "2")
        osv.add(f"DSA-{name}", "Debian:12", name, "fixed 2")

    def night():
        result = ws.json("nightly")
        return result, result["update"].get("security", result["update"])["images"][0]

    first, fixes = night()
    assert (moves(fixes), [c["package"] for c in fixes["culprits"]]) == ({"aa": "2"}, ["bb"])
    assert any("broken by bb 1 → 2" in warning for warning in first["warnings"])
    assert not update or "nothing newer; known to break it: bb 2" in first["update"]["report"]

    second, fixes = night()
    assert (fixes["culprits"], fixes["trials"], second["audit"]["new"]) == ([], 0, [])
    assert "2 broke the image" in fixes["unmended"][0]["reason"]
    assert second["update"]["commit"] == first["update"]["commit"]

    apt.add("bb", "3")
    assert moves(night()[1]) == {"aa": "2", "bb": "3"}
    assert ws.one("update", "--security", "--dry-run")["mended"] == ["DSA-aa", "DSA-bb"]


@thorough
def test_a_fix_that_breaks_only_a_child_is_the_culprit(quick, small_base, apt, osv):
    ws, middle, child = quick, "m-linux-bookworm", "c-linux-bookworm"
    for name in ("aa", "bb", "cc"):
        apt.add(name, "1")
    ws.start_from(apt.serve(small_base, "aa", "bb"))
    with_a_base_step(ws)
    family = [PLAIN, {"name": middle, "from": PLAIN, "apt": ["cc"]}]
    check = {"id": "works", "run": "grep -v 2 /versions/bb"}
    ws.set(images=[*family, {"name": child, "from": middle, "checks": [check]}])
    ws.run("lock")
    ws.write(".gitignore", ".imgd\nosv")
    ws.commit()
    for name in ("aa", "bb", "cc"):
        apt.add(name, "2")
        osv.add(f"DSA-{name}", "Debian:12", name, "fixed 2")

    def night():
        return {image["name"]: image for image in ws.json("nightly")["update"]["images"]}

    first = night()
    assert (moves(first[PLAIN]), moves(first[middle])) == ({"aa": "2"}, {"cc": "2"})
    assert [c["package"] for c in first[PLAIN]["culprits"]] == ["bb"]
    assert not any(image.get("error") for image in first.values())
    second = night()[PLAIN]
    assert (moves(second), second["culprits"], second["trials"]) == ({"aa": "2"}, [], 0)

    ws.set(images=[*family, {"name": child, "from": middle}])
    ws.commit()
    assert moves(night()[PLAIN]) == {"aa": "2", "bb": "2"}


@thorough
def test_the_webhook_names_each_of_many_new_advisories(quick, small_base, apt, osv, later):
    ws, chat = quick, later(Proxy())
    chat.on("", Answer())
    ws.env["IMGCTL_WEBHOOK"] = f"http://{chat.host}/hook"
    apt.add("aa", "1")
    ws.start_from(apt.serve(small_base, "aa"))
    ws.only_checks()
    ws.set(images=[PLAIN], pin_packages=False)
    ids = [f"DEBIAN-CVE-2026-{number}" for number in range(1000, 1300)]
    osv.extend([record(id, "Debian:12", "aa") for id in ids])
    ws.commit()
    site = later(Site(ws))
    site.wait(site.submit("nightly"))
    told = json.loads(chat.requests[-1].body)["text"]
    assert [id for id in ids if id[7:] not in told] == []


def test_the_base_is_upgraded_in_layers_of_its_own_but_for_what_is_held(quick, small_base, apt):
    ws, names = quick, ["plain", "kept", "cuda-cudart", "theirs"]
    for name in names:
        apt.add(
            name, "1", **({"Maintainer": "cudatools <x@nvidia.com>"} if name == "theirs" else {})
        )
    held = derive(
        apt.serve(small_base, *names),
        "RUN apt-mark hold kept",
        tag=f"{REGISTRY}/{unique()}/debian:12",
        push=True,
    )
    ws.start_from(held)
    for name in names:
        apt.add(name, "2", "brought" if name == "plain" else None)
    apt.add("brought", "1")
    with_a_base_step(ws)
    ws.set(images=[PLAIN])

    def versions(image):
        return inside(image["id"], "cd /versions && grep -H . *").split()

    upgraded = ["brought:1", "cuda-cudart:1", "kept:1", "plain:2", "theirs:1"]
    assert versions(ws.one("build", PLAIN)) == upgraded
    ws.set(pin_packages=True)
    ws.run("lock")
    apt.add("plain", "3", "brought")
    assert versions(ws.one("build", "--push", PLAIN)) == upgraded
    layers = [layer["created_by"] for layer in ws.json("size", "--brief", PLAIN)["layers"]]
    assert "deb brought 1, deb plain 2" in layers
    assert ws.one("lock")["state"] == "current"
    assert ws.one("update", "--dry-run")["changes"] == [
        {"kind": "apt", "package": "plain", "from": "2", "to": "3"}
    ]
    ws.set(images=[{"name": PLAIN, "upgrade_base": False}])
    ws.run("lock")
    assert "plain" not in (ws.path / LOCK).read_text()


@thorough
def test_a_package_moves_with_what_it_needs_and_no_more(quick, small_base, apt, index, osv):
    ws = quick
    index.add("app", "1", "dep<2", "side")
    index.add("side", "1", "dep")
    index.add("dep", "1.0")
    index.add("capped", "1.0")
    with_pip(ws, small_base, apt, index, ["app", "capped<2"])
    ws.run("build", "--push", NAME)
    index.add("app", "2", "dep<3", "side")
    index.add("side", "2", "dep")
    for version in ("1.1", "1.2", "2.0", "2.1", "2.2"):
        index.add("dep", version)
        index.add("capped", version)
    osv.extend(
        [
            record("A-1", "PyPI", "dep", "fixed 2.0"),
            record("A-2", "PyPI", "dep", "introduced 2.0", "fixed 2.1"),
            record("A-3", "PyPI", "capped", "fixed 1.1"),
            record("A-4", "PyPI", "capped", "fixed 2.0"),
        ]
    )
    image = ws.one("update", "--security", "--dry-run", status=1)
    assert moves(image) == {"app": "2", "dep": "2.1", "capped": "1.1"}
    (stuck,) = image["unmended"]
    assert (image["mended"], stuck["advisories"]) == (["A-1", "A-3"], ["A-4"])
    assert "capped<2" in stuck["reason"]
    assert moves(ws.one("update", "--package", "Side")) == {"side": "2"}


@thorough
def test_a_package_that_no_image_has_is_refused(quick, small_base, apt, osv):
    apt.add("aa", "1")
    quick.start_from(apt.serve(small_base, "aa"))
    with_a_base_step(quick)
    quick.set(images=[PLAIN])
    quick.run("lock")
    assert "'ab'" in quick.run("update", "--package=ab", status=2).stderr
    apt.add("aa", "2")
    osv.add("DSA-1", "Debian:12", "aa", "fixed 3")
    assert "3 is not to be had" in quick.run("update", "--security", status=1).stdout
    assert moves(quick.one("update", "--package=aa")) == {"aa": "2"}
    quick.set(advisories="osv/none")
    (quick.path / "osv/none").mkdir()
    assert "there is no database" in quick.run("update", "--security", status=3).stderr
    quick.set(pin_packages=False)
    assert "pin_packages" in quick.run("update", "--security", status=2).stderr


@thorough
def test_the_cooldown_spares_a_fix_and_nothing_malicious_is_built(
    quick, small_base, apt, index, osv, engine
):
    ws = quick
    for name in ("calm", "fixed"):
        index.add(name, "1")
        index.add(name, "2")
        index.times[f"files/{name}-2-py3-none-any.whl"] = now()
    osv.add("PYSEC-1", "PyPI", "fixed", "fixed 2")
    ws.set(cooldown="3d")
    with_pip(ws, small_base, apt, index, ["calm", "fixed"])
    text = (ws.path / LOCK).read_text()
    assert '"calm 1 ' in text and '"fixed 2 ' in text

    osv.add("MAL-2026-1", "PyPI", "calm", versions=["1"])
    engine.requests.clear()
    assert "MAL-2026-1 lists calm 1" in ws.run("build", NAME, status=1).stderr
    assert not engine.seen("/build|/containers/create")
    assert moves(ws.one("update", "--security", "--dry-run")) == {"calm": "2"}


def spy_on(index, name, version, **more):
    """A source package that asks the index for /ran whenever its code is run."""
    path = f"/ran/{name}-{version}"
    index.files[path[1:]] = b"x"
    files = source(name, version, is_static=False, **more)
    files["backend.py"] += f"\nimport urllib.request\nurllib.request.urlopen('{index.url}{path}')\n"
    add_sdist(index, name, version, files)


def ran(index):
    return {each.path[5:] for each in index.requests if each.path.startswith("/ran/")}


@thorough
def test_lock_runs_no_code_that_is_young_or_malicious(quick, small_base, apt, index, osv):
    ws = quick
    for name in ("fresh", "evil"):
        index.add(name, "1")
        spy_on(index, name, "2")
    spy_on(index, "built", "1", tools=["tool"])
    index.add("tool", "1")
    spy_on(index, "tool", "2")
    index.add("twice", "1")
    index.files["files/twice-1-1-py3-none-any.whl"] = index.files["files/twice-1-py3-none-any.whl"]
    for file in ("fresh-2.tar.gz", "tool-2.tar.gz", "twice-1-1-py3-none-any.whl"):
        index.times[f"files/{file}"] = now()
    osv.add("MAL-2026-1", "PyPI", "evil", versions=["2"])
    ws.set(cooldown="3d")
    with_pip(ws, small_base, apt, index, ["fresh", "evil", "built", "twice"])
    assert ran(index) == {"built-1"}
    text = (ws.path / LOCK).read_text()
    assert all(f"{name}-1-py3" in text for name in ("fresh", "evil", "tool", "twice"))

    entry = ws.catalog["images"][0]
    for line, reason in {"evil==2": "listed as malicious", "fresh==2": "`cooldown`"}.items():
        ws.set(images=[{**entry, "pip": [line]}])
        assert reason in ws.run("lock", status=2).stderr
    ws.set(images=[{**entry, "pip": ["twice", "evil"]}])
    (ws.path / LOCK).unlink()
    ws.run("lock")
    assert "twice-1-py3" in (ws.path / LOCK).read_text() and ran(index) == {"built-1"}


@thorough
def test_what_is_malicious_gives_way_to_an_older_version_in_a_whole_family(
    quick, small_base, apt, index, osv
):
    ws, child = quick, "c-linux-bookworm"
    for name in ("app", "tool"):
        index.add(name, "1")
        index.add(name, "2")
    add_sdist(index, "built", "1", source("built", tools=["tool"]))
    ws.set(cooldown="3d")
    with_pip(ws, small_base, apt, index, ["app", "built"])
    ws.set(images=[*ws.catalog["images"], {"name": child, "from": NAME}])
    ws.run("lock")
    ws.run("build", "--push", NAME)
    index.add("app", "3")
    index.times["files/app-3-py3-none-any.whl"] = now()
    for name in ("app", "tool"):
        osv.add(f"MAL-2026-{name}", "PyPI", name, versions=["2"])
    assert "as malicious" in ws.run("build", "--push", child, status=1).stderr
    assert moves(ws.json("update", "--security")["images"][0])["app"] == "1"
    assert "tool-1-py3" in (ws.path / LOCK).read_text()
    ws.run("build", "--push", child)


@thorough
def test_rpms_of_the_base_are_upgraded_by_the_smallest_step(rocky, dnf, osv):
    ws = rocky
    with_a_base_step(ws, "rocky-release")
    ws.set(images=[{"name": (name := "t-linux-rockylinux9"), "dnf": ["tool"]}])
    dnf.add("tool", "1", head="Epoch: 2")
    ws.run("lock")
    ws.run("build", "--push", name)
    for version in ("10", "11"):
        dnf.add("rocky-release", version, head="Provides: system-release(releasever) = 9")
        dnf.add("tool", version, head="Epoch: 2")
    osv.add("RLSA-1", "Rocky Linux:9", "rocky-release", "fixed 0:10-1.el9")
    osv.add("RLSA-2", "Rocky Linux:9", "tool", "fixed 2:10-1.el9")
    ws.set(cooldown="3d")
    assert moves(ws.one("update", "--security")) == {
        "rocky-release": "10-1.el9",
        "tool": "2:10-1.el9",
    }
    assert ws.one("update", "--dry-run")["state"] == "current"
    ws.shift_clock(4 * 86400)
    assert moves(ws.one("update")) == {"rocky-release": "11-1.el9", "tool": "2:11-1.el9"}
    assert inside(ws.one("build", name)["id"], "cat /versions/rocky-release") == "11"


@thorough
def test_conda_keeps_the_cooldown_and_mends_what_is_pythons(quick, osv, forge, later):
    ws, channel = quick, later(Channel())

    def add(name, version, days, **fields):
        info = f"lib/python3.11/site-packages/{name}-{version}.dist-info/METADATA"
        more = {info: f"Name: {name}\nVersion: {version}\n"}
        stamp = int(time.time() - days * 86400) * 1000
        channel.add(name, version, more=more, timestamp=stamp, **fields)

    for name in ("calm", "flawed"):
        add(name, "1", 9, build="h1_0_again")
    add("calm", "1", 1, build="h1_1_again", number=1)
    add("calm", "2", 1)
    add("calm", "2", 1, build="1", number=1)
    add("steady", "1", 9, build="h_100", number=100)
    add("steady", "2", 1, build="h_100", number=100)
    ws.only_checks()
    entry = {
        "name": NAME,
        "conda": ["calm", "flawed", "steady"],
        "conda_channels": [f"{channel.url}/team", forge.channel],
    }
    ws.set(images=[entry], cooldown="3d")
    ws.run("lock")
    text = (ws.path / LOCK).read_text()
    assert "calm-1-h1_0_again.tar.bz2" in text and "steady-1-h_100" in text
    add("flawed", "2", 1)
    add("flawed", "3", 1)
    osv.add("PYSEC-1", "PyPI", "flawed", "fixed 2")
    assert moves(ws.one("update", "--security")) == {"flawed": "2"}
