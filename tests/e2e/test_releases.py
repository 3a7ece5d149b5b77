"""Builders and runners that have different releases of imgctl."""

import json
import re

import pytest

from support import arm
from support.oci import Repository
from support.releases import Release, assert_either_serves_the_other, by
from support.signing import attached, content
from support.stack import BUILD, ROOT, sh, unique

pytestmark = pytest.mark.lean

NAME, CHILD = "t-linux-bookworm-note", "c-linux-bookworm-note"
FAILS = "[ ! -e /bad ] || exit 1"


@pytest.fixture
def other(tmp_path):
    return Release(tmp_path / "other")


@pytest.fixture
def quick(quick):
    quick.only_checks("os")
    quick.component("note", f"echo {unique()} >/note", check="pass fine")
    quick.set(images=[NAME])
    return quick


def ref(release, ws, name=NAME, status=0):
    return by(release, ws).run("ref", name, status=status).stdout.strip()


def test_a_runner_is_given_what_a_release_with_other_recipes_and_another_probe_built(quick, other):
    assert_either_serves_the_other(quick, NAME, other.change_recipes().change_probe())

    # The builder is upgraded, and the runner's own key still has a passed build.
    newer = by(other, quick).one("build", "--push", NAME)
    assert ref(None, quick) == newer["ref"]
    kept = quick.json("gc", "--apply", "--keep=1", "--min-age=0s")["builds"]
    assert sum(not build["kept"] for build in kept) == 1 and ref(None, quick) == newer["ref"]
    quick.run("rollback", NAME)
    assert ref(None, quick) == ref(other, quick) != newer["ref"]


@pytest.mark.thorough
def test_new_checks_take_an_image_from_consumers_only_by_failing_it(quick, other):
    quick.component("note", f"echo {unique()} >/bad", check="pass fine")
    built = quick.one("build", "--push", NAME)
    other.change_checks(FAILS)
    assert by(other, quick).one("plan")["reason"] == "checks changed"
    assert ref(other, quick) == built["ref"]

    by(other, quick).run("build", "--push", NAME, status=1)
    assert ref(other, quick, status=1) == ref(None, quick, status=1) == ""
    quick.run("build", "--push", NAME)
    assert ref(None, quick) == ref(other, quick) == built["ref"]

    quick.set(images=[{"name": NAME, "checks": [{"id": "mine", "run": "true"}]}])
    assert ref(other, quick, status=1) == ref(None, quick, status=1) == ""


@pytest.mark.thorough
@pytest.mark.parametrize("platforms", [1, 2])
def test_a_child_is_found_and_falls_with_its_parent(quick, other, small_base, platforms):
    if platforms == 2:
        arm.pretend(quick, small_base)
        quick.set(defaults={"platforms": ["linux/amd64", "linux/arm64"]})
    quick.component("note", f"echo {unique()} >/bad", check="pass fine")
    quick.set(images=[NAME, {"name": CHILD, "from": NAME}])
    built = by(other.change_recipes(), quick).by_name("ref", "build", "--push", "--all")
    assert ref(None, quick, CHILD) == built[CHILD]

    by(other.change_checks(FAILS), quick).run("build", "--push", "--no-build", NAME, status=1)
    assert ref(None, quick, CHILD, status=1) == ""


@pytest.mark.thorough
def test_a_runner_is_given_what_its_own_release_could_not_build(quick, other):
    name = "t-linux-bookworm-novel"
    (folder := other.data / "images/components/novel").mkdir()
    (folder / "component.yaml").write_text("kind: step\n")
    (folder / "install.sh").write_text(f"echo {unique()} >/novel\n")
    quick.component("base", "", check="pass fine", internal=True, always=True, order=10)
    quick.set(images=[name])
    by(other, quick).run("lock")
    assert "novel" in quick.run("ref", name, status=2).stderr
    assert by(other, quick).one("build", "--push", name)["ref"] == ref(None, quick, name)


def test_a_build_from_before_claims_is_given_where_its_key_is_the_same(paper):
    paper.set(images=[NAME], labels=["note"])
    key = paper.one("plan")["key"]
    paper.published(NAME).build(key, "20261226T000000Z-1", checks="0123abcd", promoted=True)
    assert paper.one("plan")["reason"] == "checks changed"
    assert paper.json("ref", NAME)["digest"] == paper.published(NAME).digest("latest")


@pytest.mark.thorough
def test_a_build_through_the_daemon_claims_the_same_source(quick, other, imgd):
    daemon = imgd(quick)
    built = quick.one("build", "--push", NAME)
    assert daemon.get("/v1/jobs")["jobs"] and ref(other.change_recipes(), quick) == built["ref"]


@pytest.mark.thorough
def test_a_child_that_has_gone_back_with_its_parent_is_found(quick, other):
    quick.set(images=[NAME, {"name": CHILD, "from": NAME}])
    good = quick.by_name("ref", "build", "--push", "--all")
    quick.component("note", f"echo {unique()} >/note", check="pass fine")
    quick.run("build", "--push", NAME)
    quick.run("rollback", NAME)
    quick.run("build", "--push", "--all")
    assert ref(other.change_recipes(), quick, CHILD) == ref(None, quick, CHILD) == good[CHILD]


ENTRY = {
    "name": NAME,
    "files": {"/etc/own": "own"},
    "checks": [{"id": "mine", "script": "check.sh"}],
}
DOCKERFILE = {"name": "d-linux-bookworm", "dockerfile": "d/Dockerfile"}
FILES = {
    "own/a": "a\n",
    "check.sh": "true\n",
    "d/Dockerfile": "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n",
    "d/.dockerignore": "*.log\n",
    "images/components/note/component.yaml": "kind: step\n",
    "images/components/note/install.sh": "true\n",
    "images/components/note/check.sh": "pass fine\n",
    "images/components/unused/component.yaml": "kind: step\n",
    "requirements.txt": "six\n",
}
PYTHON = {"name": "p-linux-bookworm-py3.12", "requirements": "requirements.txt"}
ENTRIES = [ENTRY, DOCKERFILE, PYTHON, {"name": CHILD, "from": NAME}]


@pytest.fixture
def sources(paper, repo):
    """Gives each image's source hash."""
    (mamba := repo("micromamba")).image("2")
    paper.set(images=ENTRIES, bases={**paper.catalog["bases"], "micromamba": f"{mamba}:2"})
    for path, text in FILES.items():
        paper.write(path, text)
    return lambda: paper.by_name("source_hash", "build", "--push", "--all", "--no-build", status=1)


def test_the_source_follows_what_the_user_wrote_for_that_image_alone(paper, sources, repo):
    def changed():
        before, changed.last = changed.last, sources()
        return {name[0] for name in before if before[name] != changed.last[name]}

    changed.last = sources()
    for path, images in {
        "own/b": "tc",
        "check.sh": "tc",
        "images/components/note/install.sh": "tc",
        "images/components/note/check.sh": "tc",
        "images/components/unused/install.sh": "",
        "images/checks/libraries.tsv": "tcdp",
        "d/Dockerfile": "d",
        "d/file": "d",
        "d/a.log": "",
        "requirements.txt": "p",
        "README": "",
    }.items():
        usual = (ROOT / path).read_text() if path.endswith(".tsv") else FILES.get(path, "")
        paper.write(path, usual + ("idna\n" if path.endswith(".txt") else "# more\n"))
        assert changed() == set(images), path
    for settings, images in [
        ({"gc": {"keep": 3}, "compression": "zstd"}, ""),
        ({"images": [{**ENTRY, "tags": ["stable"]}, *ENTRIES[1:]]}, ""),
        ({"images": [*ENTRIES[:3], {**ENTRIES[3], "env": {"A": "1"}}]}, "c"),
        ({"labels": ["other"], "aliases": {"mine": "py3.11"}}, ""),
        ({"labels": ["other", "bookworm-py"]}, "p"),
        ({"defaults": {"waive": {"os": "no need"}}}, "tcdp"),
    ]:
        paper.set(**settings)
        assert changed() == set(images), settings
    Repository(paper.catalog["bases"]["debian"]).image("12", env=["MOVED=1"])
    assert changed() == set("tdp")  # The child's plan ends before its base, with no parent built.

    # A lock that no longer suits the catalog is not used, and so does not stand for the base.
    paper.run("lock")
    changed()
    (other := repo("debian")).image("12", env=["OTHER=1"])
    paper.set(bases={**paper.catalog["bases"], "debian": other.name})
    assert changed() == set("tdp")


@pytest.mark.thorough
def test_an_edit_that_leaves_the_key_gets_a_job_that_only_claims(quick, other):
    built = quick.one("build", "--push", NAME)
    assert quick.json("matrix", "--format=github", "--changed")["jobs"] == []
    quick.set(defaults={"cupti": False})
    assert len(quick.json("matrix", "--format=github", "--changed")["jobs"]) == 1
    assert quick.one("build", "--push", NAME)["reason"] == "up to date"
    assert quick.json("matrix", "--format=github", "--changed")["jobs"] == []
    assert ref(other.change_recipes(), quick) == built["ref"]


def test_a_comment_changes_no_checks_hash_and_no_key_of_a_step_that_does_not_run_it(
    paper, sources, other
):
    paper.set(images=["a-linux-bookworm", "g-linux-bookworm-py3.12", PYTHON])

    def plan():
        images = by(other, paper).json("plan")["images"]
        return {i["name"][0]: (i["key"], i["checks_hash"]) for i in images}

    before = plan()
    for file in [*other.data.glob("images/checks/**/*.*"), *other.data.glob("images/**/check.sh")]:
        other.append(file, "\n# It's a comment.\n")
    for file in other.data.glob("images/smoke/*"):
        other.append(file, "\n/* It's a comment. */\n")
    assert plan() == before
    for script, images in {"dnf.sh": "", "pip.sh": "p", "conda.sh": "gp", "apt.sh": "agp"}.items():
        other.append(f"images/runtime/packages/{script}", "# more\n")
        before, was = plan(), before
        assert {name for name in was if was[name] != before[name]} == set(images), script
    other.change_checks()
    assert all(now[0] == before[n][0] and now[1] != before[n][1] for n, now in plan().items())


def test_the_probes_hash_goes_by_its_code():
    def tokens(text):
        return sh("sed", "-zEf", ROOT / "cmd/imgprobe/tokens.sed", input=text)

    code = 'int a = \'"\'; /* it\'s\n * so */ f("/* b */ \\" c"); // d\n'
    assert tokens(code) == tokens('/* c */\nint a = \'"\';\n\n\tf("/* b */ \\" c");\n')
    assert all(
        tokens(code) != tokens(code.replace(*e)) for e in [(" c", "  c"), ("b", "x"), ("t a", "ta")]
    )
    assert "img_version_compare(" in (BUILD / "cmd/imgprobe/tokens.txt").read_text()


def test_the_version_and_the_commit_are_named_everywhere(quick):
    version, commit = re.fullmatch(
        r"imgctl (.*) \((.*)\)\n", quick.run("--version").stdout
    ).groups()
    assert sh("git", "-C", ROOT, "cat-file", "-t", commit.removesuffix("-dirty")) == "commit"
    assert f"\n## {version}" in (ROOT / "CHANGELOG.md").read_text()
    assert f"default: {version}\n" in (ROOT / "action.yml").read_text()
    assert f"imgctl@v{version}\n" in (ROOT / "images/examples/github-workflow.yml").read_text()

    image = quick.one("build", "--push", NAME)
    labels = json.loads(sh("crane", "config", image["ref"]))["config"]["Labels"]
    assert (labels["imgctl.version"], labels["imgctl.commit"]) == (version, commit)
    entries = attached(quick.published(NAME), image["digest"])
    documents = [content(quick.published(NAME), entry).decode() for entry in entries]
    assert len(documents) == 3 and all(version in text and commit in text for text in documents)
