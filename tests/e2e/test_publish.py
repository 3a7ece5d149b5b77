"""Which build the tags name when runs disagree, and what rollback and gc may touch."""

import json
import time

import pytest

from support.stack import REGISTRY, docker, unique

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"


@pytest.mark.thorough
def test_a_revert_takes_effect_though_its_refresh_fails(quick):
    quick.component("note", f"if printenv IMGCTL_REFRESH; then exit 1; fi # {unique()}")
    quick.commit()
    first = quick.one("build", "--push", NAME)
    quick.component("note", f": {unique()}")
    quick.run("build", "--push", NAME)
    quick.git("checkout", "-q", ".")
    quick.set(nightly={"max_age": "7d"})
    quick.shift_clock(8 * 86400)
    assert "too old" in quick.run("ref", "--candidate", NAME, status=1).stderr
    quick.run("build", "--push", NAME, status=1)
    assert quick.published(NAME).digest("latest") == first["digest"]


@pytest.mark.thorough
def test_cached_steps_are_no_older_than_max_age(quick):
    def note(edit):
        quick.set(images=[{"name": NAME, "env": {"EDIT": edit}}])
        return docker(
            "run", "--rm", "--network=none", quick.one("build", NAME)["id"], "cat", "/note"
        )

    quick.component("note", f"echo {unique()} $RANDOM$RANDOM >/note")
    quick.set(nightly={"max_age": "100w"})
    first = note("a")
    assert note("b") == first
    quick.shift_clock(100 * 7 * 86400)
    assert note("c") != first


@pytest.mark.thorough
def test_gc_keeps_an_older_build_for_a_branch_and_the_base_of_a_refused_entry(quick):
    quick.set(images=[NAME])
    published, plan = quick.published(NAME), quick.one("plan")
    builds = [f"{plan['key']}-2020010{day}T000000Z-1" for day in range(1, 5)]
    digests = [published.image(f"build-{build}")["digest"] for build in builds]
    published.retag(digests[0], f"pass-{builds[0]}-{plan['checks_hash']}")
    quick.commit()
    quick.git("branch", "release")
    quick.write("Dockerfile", f"FROM {published}@{digests[1]}\n")
    user = {"name": "u-linux-bookworm", "dockerfile": "Dockerfile"}
    quick.set(
        images=[NAME, user],
        defaults={"checks": [{"id": "new", "run": "true"}]},
        gc={"keep": 1, "branches": ["release"]},
    )
    quick.run("lock")
    quick.set(images=[NAME, {**user, "dockerfile": "Dokerfile"}])
    assert [b["digest"] for b in quick.json("gc")["builds"] if not b["kept"]] == [digests[2]]


@pytest.mark.thorough
def test_a_rollback_holds(quick):
    first = quick.one("build", "--push", NAME)
    assert "no earlier passed image" in quick.run("rollback", NAME, status=1).stderr
    quick.component("note", f": {unique()}")
    second = quick.one("build", "--push", NAME)
    assert quick.json("rollback", NAME)["digest"] == first["digest"]
    assert "held" in quick.one("build", "--push", NAME)["reason"]
    published = quick.published(NAME)
    assert (
        published.digest("latest") == first["digest"]
        and f"hold-{second['build']}" in published.tags()
    )
    rebuilt = quick.one("build", "--push", "--rebuild", NAME)
    assert published.digest("latest") == published.digest(second["key"]) == rebuilt["digest"]


def test_gc_deletes_only_what_nothing_holds(quick, front):
    quick.set(images=[NAME])
    published, branch_key = quick.published(NAME), quick.one("plan")["key"]
    quick.commit()
    quick.git("branch", "release")
    quick.component("note", ": newer")
    keys = {
        word: f"{number:016x}"
        for number, word in enumerate(
            "latest foreign protected indexed old racing young newest".split()
        )
    }
    keys = {"branch": branch_key, "present": quick.one("plan")["key"], **keys}
    digests = {}
    for day, (word, key) in enumerate(keys.items(), 10):
        stamp = (
            time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
            if word in ("young", "newest")
            else f"202001{day}T000000Z"
        )
        digests[word] = published.image(f"build-{key}-{stamp}-{day}")
        for tag in (key, f"pass-{key}-{stamp}-{day}-abcd"):
            published.retag(digests[word]["digest"], tag)
    published.retag(keys["latest"], "latest")
    published.retag(keys["foreign"], "theirs")
    published.index("their-index", [digests["indexed"]])
    published.image("stranger")
    quick.set(
        registry=quick.catalog["registry"].replace(REGISTRY, front.host),
        gc={"keep": 1, "min_age": "7d", "protect": [keys["protected"]], "branches": ["release"]},
    )
    before = published.tags()
    plan = [build["digest"] for build in quick.json("gc")["builds"] if build["action"] == "delete"]
    assert (
        plan == [digests["racing"]["digest"], digests["old"]["digest"]]
        and published.tags() == before
    )

    # Somebody tags one of them after the plan is made.
    lists = iter(range(99))
    front.on(
        f"GET .*/{NAME}/tags/list",
        lambda request: published.retag(keys["racing"], "pinned") if next(lists) == 1 else None,
    )
    quick.run("gc", "--apply")
    assert before - published.tags() == {tag for tag in before if keys["old"] in tag}
    quick.set(gc={"branches": ["typo"]})
    assert "no branch 'typo'" in json.dumps(quick.json("gc", "--apply", status=2))
