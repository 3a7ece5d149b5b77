"""The lock file keeps what others wrote, and `lock`, `bump` and `init` say what they did."""

import json
import signal

import pytest

from support.oci import Repository
from support.stack import REGISTRY, unique, until

A, B, C = "a-linux-bookworm", "b-linux-bookworm", "c-linux-bookworm"
LOCK = "images/catalog.lock.json"


def read(ws):
    return json.loads((ws.path / LOCK).read_text())


@pytest.fixture
def slow(paper, front):
    """A and B are locked. Its meanwhile() starts a command, and acts while that asks for a base."""
    base = Repository(paper.catalog["bases"]["debian"])
    base.image("13")
    paper.set(images=[A, B], bases={"debian": front.before(base)})
    paper.run("lock")
    base.image("12")

    def meanwhile(action, *command, status=0):
        go, process = front.hold("/manifests/"), paper.start(*command)
        until(go.reached.is_set)
        action(process)
        go.set()
        return paper.finish(process, status)

    paper.meanwhile = meanwhile
    return paper


def pull(ws, edit):
    def action(_):
        lock = read(ws)
        edit(lock["images"])
        ws.write(LOCK, json.dumps(lock))

    return action


def change_b_and_add_c(images):
    images[B]["base"]["digest"] = "sha256:" + "b" * 64
    images[C] = {**images[B], "note": "theirs"}


def test_lock_keeps_what_was_written_while_it_ran(slow):
    before = read(slow)["images"]
    slow.meanwhile(pull(slow, change_b_and_add_c), "lock", "--update", A)
    after = read(slow)["images"]
    assert after[A] != before[A]
    assert after[B]["base"]["digest"].endswith("bbb") and after[C]["note"] == "theirs"


def test_an_entry_that_both_changed_stays_theirs_and_is_named(slow):
    before = read(slow)["images"]
    done = slow.meanwhile(pull(slow, change_b_and_add_c), "lock", "--update", status=1)
    after = read(slow)["images"]
    assert f"changed {B} in {LOCK} meanwhile" in done.stderr
    assert after[A] != before[A] and after[B]["base"]["digest"].endswith("bbb")


def test_bump_keeps_a_lock_and_a_catalog_that_were_written_while_it_ran(slow):
    bump = "bump", "os", "bookworm", "trixie"
    done = slow.meanwhile(lambda _: slow.set(labels=["theirs"]), *bump, status=1)
    assert "nothing was written" in done.stderr and slow.run("list").stdout.split() == [A, B]
    assert "theirs" in (slow.path / "images/catalog.yaml").read_text()

    slow.meanwhile(pull(slow, lambda images: images.update({C: images[A]})), *bump)
    assert sorted(read(slow)["images"]) == ["a-linux-trixie", "b-linux-trixie", C]


@pytest.mark.thorough
def test_update_does_not_overwrite_an_entry_that_changed_while_it_ran(own_apt, apt):
    apt.add("aa", "1")
    own_apt.only_checks()
    own_apt.set(images=[{"name": A, "apt": ["aa"]}], pin_packages=True)
    own_apt.run("lock")
    apt.add("aa", "2")
    go = apt.hold("Packages")
    apt.hooks.reverse()
    process = own_apt.start("update")
    until(go.reached.is_set)
    pull(own_apt, lambda images: images[A].update(note="theirs"))(process)
    go.set()
    assert "meanwhile" in own_apt.finish(process, 1).stderr
    assert read(own_apt)["images"][A]["note"] == "theirs"


def test_a_lock_that_is_stopped_blames_no_image(slow):
    before = read(slow)
    stop = lambda process: process.send_signal(signal.SIGTERM)  # noqa: E731
    done = slow.meanwhile(stop, "-q", "lock", "--update", status=130)
    assert (done.stdout, read(slow)) == ("", before)
    assert done.stderr == "imgctl: cancelled by a signal, and the lock is as it was; run it again\n"


def test_conflict_marks_in_the_lock_come_with_the_way_out(paper):
    paper.write(LOCK, '{\n<<<<<<< HEAD\n"version": 1\n=======\n"version": 2\n>>>>>>> theirs\n}\n')
    said = paper.run("lock", status=2).stderr
    assert "catalog.lock.json:2: it has git's conflict marks" in said and "git checkout" in said


def test_a_lock_that_has_lost_its_contents_is_not_taken_for_none(paper):
    paper.write(LOCK, "\n")
    assert "catalog.lock.json is empty; restore it" in paper.run("lock", status=2).stderr


def test_each_platform_stays_locked_as_others_come_and_go(paper):
    base = Repository(paper.catalog["bases"]["debian"])

    def lock(*platforms):
        base.attested_index("12")
        paper.set(images=[{"name": A, "platforms": list(platforms)}])
        paper.run("lock")
        return read(paper)["images"]

    arm = lock("arm64")[A]
    both = lock("amd64", "arm64")
    assert both[f"{A}@linux/arm64"] == arm and both[A]["base"]["digest"] != arm["base"]["digest"]
    assert lock("arm64") == {A: arm}


def test_bump_names_what_stays_on_the_old_version(ws):
    ws.write("req.txt", "# for cu129\nnumpy==2.1\ncupy-cuda12x\n")
    entry = {
        "name": "t-linux-noble-cuda12.9-py3.12",
        "pip": ["torch==2.8.0+cu129", "tool==1.129", "other==112.9"],
        "requirements": ["req.txt"],
        "apt": ["cuda-nsight-12-9"],
    }
    ws.set(images=[entry], defaults={"pip_index": "https://wheels.example/cu129"})

    def named(new):
        (image,) = ws.json("bump", "cuda", "12.9", new, "--dry-run")["images"]
        found = [each["message"] for each in image["problems"] if each["rule"] == "old-version"]
        return {message.split(": ", 1)[1] for message in found}

    of_the_minor = {
        "pip: torch==2.8.0+cu129",
        "pip_index: https://wheels.example/cu129",
        "apt: cuda-nsight-12-9",
    }
    assert named("12.9.1") == set() and named("12.8") == of_the_minor
    assert named("13.0") == {*of_the_minor, "req.txt:3: cupy-cuda12x"}
    assert "torch==2.8.0+cu129" in ws.run("bump", "cuda", "12.9", "13.0").stderr


def test_init_locks_packages_only_together_with_a_mirror(ws, tmp_path):
    registry = f"{REGISTRY}/{unique()}"
    assert (
        ws.json("-C", tmp_path / "a", "init", "--registry", registry)["mirror"]
        == f"{registry}/mirror"
    )
    assert "\npin_packages: true" in (tmp_path / "a/images/catalog.yaml").read_text()
    assert "`mirror`" in ws.run("-C", tmp_path / "b", "init").stdout
    assert "\n# pin_packages: true" in (tmp_path / "b/images/catalog.yaml").read_text()
