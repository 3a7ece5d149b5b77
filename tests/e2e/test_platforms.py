"""Images for several platforms, which are published as one index."""

import json
import os
import re
import signal

import pytest
import yaml

from support import arm
from support.oci import INDEX, Repository
from support.proxy import Proxy
from support.signing import Key
from support.stack import BUILD_SETTINGS, REGISTRY, docker, sh, unique

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
BOTH = ["linux/amd64", "linux/arm64"]
thorough = pytest.mark.thorough


@pytest.fixture
def two(quick, small_base):
    place = arm.pretend(quick, small_base)
    quick.set(images=[{"name": NAME, "platforms": BOTH, "tags": ["ours"]}])
    quick.repository = quick.published(NAME)
    quick.move_arm_base = lambda: move_arm_base(place, small_base)
    return quick


def move_arm_base(place, amd64):
    sh("crane", "mutate", f"{place}:arm64", f"--label=moved={unique()}", "-t", f"{place}:arm64")
    arm.join(place, amd64, f"{place}:arm64")


def halves(repository, tag="latest"):
    index = repository.manifest(tag)
    assert index["mediaType"] == INDEX
    return {child["platform"]["architecture"]: child["digest"] for child in index["manifests"]}


def members(image, field):
    return [member.get(field) for member in image["members"]]


def moving(repository):
    return {tag: digest for tag, digest in repository.digests().items() if "-" not in tag}


FAILS_ON_ARM = '[ "$WANT_ARCH" != aarch64 ] || fail "broken on arm"'


def test_an_index_moves_only_when_all_pass_and_one_platform_changes_alone(two, imgd):
    first = two.one("build", "--push", NAME)
    assert members(first, "platform") == BOTH and members(first, "emulated") == [False, True]
    assert members(first, "engine") == [os.environ["DOCKER_HOST"]] * 2
    assert moving(two.repository) == dict.fromkeys(
        ["latest", "ours", first["key"]], first["digest"]
    )
    before = halves(two.repository)
    assert list(before.values()) == members(first, "digest")
    assert two.json("ref", NAME)["digest"] == first["digest"]
    assert two.one("plan")["reason"] == "up to date"

    two.move_arm_base()
    second = two.one("nightly")
    assert second["reason"] == "linux/arm64: base moved"
    after = halves(two.repository)
    assert after["amd64"] == before["amd64"] and after["arm64"] != before["arm64"]

    tags = moving(two.repository)
    two.component("note", f": {unique()}", check=FAILS_ON_ARM)
    failed = two.one("nightly", status=1)
    assert members(failed, "verdict") == ["passed", "failed"]
    assert failed["error"].startswith("linux/arm64: the check 'note' failed")
    assert moving(two.repository) == tags

    why = two.json("why", NAME)
    assert "component note changed" in why["changes"]["recipe"]
    page = imgd(two).get(f"/jobs/{why['job']}/{NAME}")
    assert "<h2>linux/arm64</h2>" in page and "Emulated on" in page and "broken on arm" in page


def test_adding_a_platform_keeps_the_build_and_the_lock_of_the_first(two):
    two.set(images=[NAME])
    two.run("lock")
    alone = two.one("build", "--push", NAME)
    two.set(images=[{"name": NAME, "platforms": BOTH}])
    rows = two.json("lock")["images"]
    assert [(row["name"], row["platform"], row["state"]) for row in rows] == [
        (NAME, "linux/amd64", "current"),
        (NAME, "linux/arm64", "added"),
    ]
    both = two.one("build", "--push", NAME)
    assert members(both, "action") == ["none", "build"]
    assert halves(two.repository)["amd64"] == alone["digest"]
    changes = two.json("diff", alone["ref"], both["ref"])["changes"]
    assert [(c["kind"], c["name"]) for c in changes] == [("platform", "linux/arm64")]

    assert two.json("rollback", NAME)["digest"] == alone["digest"]
    two.set(images=[NAME])
    assert two.one("plan")["reason"] == "up to date"
    assert [row["state"] for row in two.json("lock")["images"]] == ["current", "removed"]


@pytest.mark.thorough
def test_a_rollback_holds_the_members_and_gc_and_sync_keep_an_index_whole(two, repo):
    first = two.one("build", "--push", NAME)
    second = two.one("build", "--push", "--rebuild", NAME)
    assert second["key"] == first["key"] and second["digest"] != first["digest"]
    two.run("rollback", NAME)
    assert set(moving(two.repository).values()) == {first["digest"]}
    assert "held" in two.one("build", "--push", NAME)["reason"]
    assert two.repository.digest("latest") == first["digest"]

    two.move_arm_base()
    third = two.one("build", "--push", NAME)
    assert members(third, "reason") == ["its last build was rolled back", "base moved"]
    changes = two.json("diff", first["ref"], third["ref"])["changes"]
    assert {c["platform"] for c in changes if c["name"] == "base image"} == {"linux/arm64"}

    builds = two.json("gc", "--keep=2", "--min-age=0", "--apply")["builds"]
    gone = {build["digest"] for build in builds if build["action"] == "deleted"}
    assert gone == {first["digest"], *members(first, "digest")}
    target = repo()
    two.run("sync", "catalog", target)
    copy = Repository(f"{target}/{NAME}")
    assert halves(copy) == halves(two.repository)
    sh("crane", "validate", "--remote", f"{copy}:latest")


@thorough
@pytest.mark.parametrize("only", [[], ["--platform=arm64"]])
def test_new_checks_that_one_platform_fails_take_latest_back(two, only):
    two.component("note", "echo good >/note")
    good = two.one("build", "--push", NAME)
    two.component("note", "echo bad >/note")
    two.run("build", "--push", NAME)
    two.component("note", "echo bad >/note", check=f"grep good /note || {FAILS_ON_ARM}")
    two.run("build", "--push", *only, NAME, status=1)
    assert two.repository.digest("latest") == two.repository.digest("ours") == good["digest"]


@thorough
def test_every_index_that_holds_a_failed_member_is_marked(two):
    first = two.one("build", "--push", NAME)
    second = two.one("build", "--push", "--rebuild", "--platform=amd64", NAME)
    two.set(images=[{"name": NAME, "platforms": BOTH, "checks": [{"id": "own", "run": "false"}]}])
    two.run("build", "--push", "--no-promote", "--platform=arm64", NAME, status=1)
    failed = {d for tag, d in two.repository.digests().items() if tag.startswith("fail-")}
    assert {first["digest"], second["digest"]} <= failed
    assert "no earlier" in two.run("rollback", NAME, status=1).stderr


@thorough
@pytest.mark.parametrize("meanwhile", ["rollback", "rebuild"])
def test_a_slow_run_undoes_nothing_that_happened_meanwhile(two, meanwhile):
    two.run("build", "--push", NAME)
    two.run("build", "--push", "--rebuild", NAME)
    gate = {"id": "gate", "run": "sleep 1"}
    two.set(images=[{"name": NAME, "platforms": BOTH, "checks": [gate]}])
    slow = two.start("build", "--push", NAME)
    slow.stderr.readline()
    slow.send_signal(signal.SIGSTOP)
    two.run(*(["rollback"] if meanwhile == "rollback" else ["build", "--push", "--rebuild"]), NAME)
    wanted = halves(two.repository)
    slow.send_signal(signal.SIGCONT)
    two.finish(slow, 0)
    two.run("build", "--push", NAME)
    assert halves(two.repository) == wanted


@thorough
def test_a_rollback_passes_over_an_index_of_the_same_images(two):
    first = two.one("build", "--push", NAME)
    two.run("build", "--push", "--rebuild", NAME)
    index, tags = two.repository.manifest("latest"), two.repository.digests()
    for tag in [tag for tag in tags if tags[tag] == tags["latest"]]:
        two.repository.put(re.sub(r"-20(\d{6}T)", r"-21\1", tag), index)
    assert two.json("rollback", NAME)["digest"] == first["digest"]


@thorough
def test_a_parent_is_built_only_for_the_platforms_of_its_child(two):
    child = {"name": "c-linux-bookworm", "from": NAME, "platforms": ["linux/amd64"]}
    two.set(images=[{"name": NAME, "platforms": BOTH}, child])
    two.component("note", f": {unique()}", check=FAILS_ON_ARM)
    assert two.by_name("verdict", "build", "--push", child["name"])[child["name"]] == "passed"
    assert moving(two.repository) == {}


@thorough
def test_a_name_that_says_its_platform_gets_the_usual_runners(two):
    two.set(images=["t-linux-bookworm-aarch64", {"name": NAME, "platforms": ["linux/arm64"]}])
    jobs = two.json("matrix", "--format=gitlab")["jobs"]
    assert [job.get("platform") for job in jobs] == [None, "linux/arm64"]


def test_a_job_for_each_platform_on_its_own_engine_ends_in_one_signed_index(two, later):
    key, other = Key(two.home / "ci"), later(Proxy(os.environ["DOCKER_HOST"]))
    two.set(
        signing_key={"file": "~/ci.pem"}, engines={"linux/arm64": {"host": f"tcp://{other.host}"}}
    )
    jobs = two.json("matrix", "--format=github", "--runner=linux-{arch}", "--changed")
    assert [job["platform"] for job in jobs["jobs"]] == BOTH
    runners = [job["runs-on"] for job in yaml.safe_load(jobs["text"])["jobs"].values()]
    assert runners == [["linux-amd64"], ["linux-arm64"]]
    first, second = (job["command"][1:] for job in jobs["jobs"])
    assert "linux/arm64: new" in two.run(*first).stderr
    assert moving(two.repository) == {}
    assert len(two.json("matrix", "--format=github", "--changed")["jobs"]) == 1
    assert not other.seen("/build")
    two.run(*second)
    assert set(halves(two.repository)) == {"amd64", "arm64"} and other.seen("/build")
    assert members(key.verify(f"{two.repository}:latest"), "platform") == BOTH
    half = key.verify(f"{two.repository}:latest", "--platform=linux/arm64")
    assert (half["status"], half["digest"]) == (0, halves(two.repository)["arm64"])
    assert two.json("matrix", "--format=github", "--changed")["jobs"] == []
    two.run("build", "--platform=linux/s390x", NAME, status=2)


@thorough
def test_an_index_that_awaits_a_gpu_is_only_a_candidate(two):
    check = {"id": "own", "run": "true", "gpu": True}
    two.set(images=[{"name": NAME, "platforms": BOTH, "checks": [check]}])
    image = two.one("build", "--push", NAME)
    assert image["verdict"] == "passed-without-gpu" and moving(two.repository) == {}
    assert two.json("ref", "--candidate", NAME)["digest"] == image["digest"]
    refused = two.one("build", "--push", "--gpu=required", "--platform=arm64", NAME, status=3)
    assert "emulates" in refused["error"]
    two.run("build", "--push", "--gpu=off", NAME)
    assert two.repository.digest("latest") == image["digest"]


@thorough
def test_a_platform_goes_to_its_own_engine(two, later):
    other = later(Proxy(os.environ["DOCKER_HOST"]))
    two.set(engines={"linux/arm64": {"host": f"tcp://{other.host}"}})
    image = two.one("build", "--push", NAME)
    assert members(image, "engine") == [os.environ["DOCKER_HOST"], f"tcp://{other.host}"]
    two.run("build", "--platform=amd64", NAME)
    assert two.json("test", "--platform=linux/arm64", NAME)["platform"] == "linux/arm64"
    other.stop()
    tags = moving(two.repository)
    stopped = two.one("build", "--push", "--rebuild", NAME, status=3)
    assert stopped["verdict"] is None and moving(two.repository) == tags
    assert "linux/arm64" in two.run("doctor", status=3).stdout


def test_lock_and_render_know_each_platform(two):
    two.run("lock")
    lock = json.loads((two.path / "images/catalog.lock.json").read_text())["images"]
    assert list(lock) == [NAME, f"{NAME}@linux/arm64"]
    rendered = two.json("render", "--platform=linux/arm64", NAME, "-o", "out")
    assert "--platform linux/arm64" in rendered["command"]
    assert (
        lock[f"{NAME}@linux/arm64"]["base"]["manifest"] in (two.path / "out/Dockerfile").read_text()
    )
    before = members(two.one("plan"), "key")
    two.move_arm_base()
    assert members(two.one("plan"), "key") == before
    assert [image["platform"] for image in two.json("update")["images"]] == BOTH
    after = members(two.one("plan"), "key")
    assert after[0] == before[0] and after[1] != before[1]


def test_a_base_that_lacks_a_platform_refuses_the_image(paper):
    paper.set(images=[{"name": "t-linux-bookworm", "platforms": BOTH}])
    assert paper.one("plan", status=2)["error"].startswith("linux/arm64: cannot find the base")


@pytest.mark.slow
def test_a_real_arm64_half_is_built_checked_and_pulled_under_qemu(ws, bases):
    name = "t-linux-bookworm-py3.12"
    with arm.qemu():
        both = arm.make_bases(bases)
        ws.set(
            registry=f"{REGISTRY}/{unique()}",
            build=BUILD_SETTINGS,
            bases=both,
            pin_packages=True,
            images=[{"name": name, "platforms": BOTH, "apt": ["jq"], "pip": ["markupsafe"]}],
        )
        repository = Repository(f"{ws.catalog['registry']}/{name}")
        ws.run("lock")
        image = ws.one("build", "--push", name)
        assert members(image, "verdict") == ["passed"] * 2
        assert members(image, "emulated") == [False, True]
        script = "import markupsafe._speedups as m; print(m.__file__)"
        for platform, machine in zip(BOTH, ["x86_64", "aarch64"], strict=True):
            docker("pull", f"--platform={platform}", f"{repository}:latest")
            assert machine in docker(
                "run", "--rm", "--network=none", f"{repository}:latest", "python", "-c", script
            )
            docker("rmi", f"{repository}:latest")

        tags = moving(repository)
        ws.set(defaults={"run": ['[ "$(uname -m)" != aarch64 ] || rm /usr/bin/jq /usr/bin/make']})
        assert members(ws.one("build", "--push", name, status=1), "verdict") == ["passed", "failed"]
        assert moving(repository) == tags

    if not (arm.BINFMT / "qemu-aarch64").exists():
        assert "cannot run linux/arm64" in ws.one("build", "--push", name, status=3)["error"]


@thorough
def test_an_index_and_each_platform_are_signed_when_all_have_passed(two):
    key = Key(two.home / "ci")
    two.set(signing_key={"file": "~/ci.pem"})
    two.run("build", "--push", NAME, "--platform=linux/arm64")
    image = two.one("build", "--push", NAME, "--platform=linux/amd64")
    assert all(
        key.accepts(f"{two.repository}@{d}")
        for d in [image["digest"], *halves(two.repository).values()]
    )
    result = key.verify(f"{two.repository}:ours")
    assert members(result, "platform") == BOTH and members(result, "emulated") == [False, True]
    assert (
        key.verify(image["ref"], "--platform=linux/arm64")["digest"]
        == halves(two.repository)["arm64"]
    )
    assert [found["platform"] for found in two.json("find", "bash")["images"]] == BOTH
    assert two.one("plan")["reason"] == "up to date"

    two.set(defaults={"checks": [{"id": "strict", "run": "false"}]})
    two.run("build", "--push", NAME, status=1)
    assert key.verify(image["ref"])["verdict"] == "failed"
