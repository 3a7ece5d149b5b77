"""gc in a repository with many tags, and after a clock that was ahead."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.crowded import Crowded

pytestmark = pytest.mark.lean

PLAIN = "t-linux-bookworm"
DAY = 86400


def test_a_long_list_is_not_fetched_for_each_delete_and_a_new_tag_still_counts(paper, later):
    crowded = later(Crowded(400))
    doomed = crowded.digests[:40]
    crowded.hooks.insert(0, ("DELETE", lambda _: keep_one()))

    def keep_one():
        with crowded.lock:
            if "mine" not in crowded.tags:
                crowded.tag(doomed[30], "mine")

    paper.set(images=[PLAIN], registry=f"{crowded.host}/ci")
    paper.run("gc", "--apply", "--keep=360")
    assert [digest for digest in doomed if digest in crowded.by_digest] == [doomed[30]]
    assert len(crowded.by_digest) == 361 and len(crowded.seen(f"{PLAIN}/tags/list")) <= 12


@pytest.mark.thorough
def test_docker_registry_takes_the_deletes_of_a_round_at_once(paper):
    published = paper.published(PLAIN)

    def publish(number):
        return published.build(f"{number:016x}", f"20200101T000000Z-{number:06}", "aa")

    with ThreadPoolExecutor(4) as pool:
        digests = list(pool.map(publish, range(360)))
    paper.set(images=[PLAIN])
    paper.run("gc", "--apply", "--keep=330")
    assert len(published.tags()) == 990 and not any(map(published.digest, digests[:30]))


@pytest.mark.thorough
@pytest.mark.parametrize("padding", [0, 45], ids=["derived stamps", "no room for them"])
def test_builds_after_a_clock_that_was_ahead_go_when_they_are_old(quick, repo, padding):
    name = f"t{'x' * padding}-linux-bookworm-note"
    quick.set(images=[name], registry=None, repository=repo().name)
    builds = []
    for ahead in 365 * DAY, 0, 0:
        quick.shift_clock(ahead)
        quick.component("note", f": {time.time()}")
        builds.append(quick.one("build", "--push", name)["digest"])

    def deleted():
        fates = quick.json("gc", "--keep=1", "--min-age=7d")["builds"]
        return {build["digest"] for build in fates if not build["kept"]}

    assert not deleted()
    quick.shift_clock(8 * DAY)
    assert deleted() == set(builds[:2])
