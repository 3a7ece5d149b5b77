"""Uploads that a registry is slow to close or cuts off, and what is copied with an image."""

import os
import threading

import pytest

from support import vendors
from support.oci import Repository
from support.proxy import Answer, Proxy
from support.signing import attached
from support.stack import REGISTRY, unique, until

pytestmark = pytest.mark.lean

PLAIN = "t-linux-bookworm"
LARGE = 2 << 20
thorough = pytest.mark.thorough


def is_large(request):
    return not request.body


def test_a_blob_that_was_stored_behind_a_lost_answer_is_not_closed_again(ws, front, repo):
    source, target = repo(), repo()
    source.image("1", [os.urandom(LARGE)])
    ws.run("sync", source, "oci:out")

    def store_and_time_out(request):
        if is_large(request):
            request.forward().whole()
            return Answer(504)

    closings = front.on("PUT .*/uploads/", store_and_time_out)
    ws.run("sync", "oci:out", front.before(target))
    assert len(closings) == len(front.seen("PATCH")) == 1 and target.can_pull("1")


def test_a_manifest_that_meets_a_half_written_entry_is_sent_again(ws, front, repo):
    source, target = repo(), repo()
    source.image("1")
    refusal = Answer(400, body=b'{"errors": [{"code": "DIGEST_INVALID"}]}')
    refused = front.on("PUT .*/manifests/", refusal, 1)
    ws.run("sync", source, front.before(target))
    assert refused and target.can_pull("1")


def test_the_request_that_closes_an_upload_may_be_silent_for_longer(ws, front, repo):
    source, target = repo(), repo()
    source.image("1", [os.urandom(LARGE)])
    ws.run("sync", source, "oci:out")
    front.on("PUT .*/uploads/", lambda r: is_large(r) and threading.Event().wait(2.5))
    ws.set(registries={front.host: {"timeout": "1s"}})
    ws.run("sync", "oci:out", front.before(target))
    assert len(front.seen("PATCH")) == 1 and target.can_pull("1")


def test_fewer_uploads_run_at_once_after_the_registry_has_ended_one(ws, front, repo):
    """Like GHCR on a slow line, this one takes a layer only if no other upload is open."""
    source, target = repo(), repo()
    source.image("1", [os.urandom(LARGE) for _ in range(4)])
    ws.run("sync", source, "oci:out")

    def count_open():
        begun = len(front.seen("POST .*/uploads/$"))
        return begun - len(front.seen("DELETE")) - sum(map(is_large, front.seen("PUT .*/uploads/")))

    def end_if_shared(request):
        until(lambda: len(front.seen("PATCH")) >= 4)
        shared = count_open() > 1 or len(front.seen("PATCH")) == 4
        # Whoever tries again meanwhile is in time to share the line.
        threading.Event().wait(0.2)
        return (shared or count_open() > 1) and Answer(504)

    ended = front.on("PATCH", end_if_shared)
    ws.run("sync", "oci:out", front.before(target))
    assert ended and target.can_pull("1")


def test_a_later_referrer_of_one_platform_is_noticed_through_the_api(ws, front, repo):
    vendors.referrers_api(front)
    source, target = Repository(front.before(repo())), repo()
    source.index("1", [half := source.image(None), source.image(None, arch="arm64")])
    source.image("plain")
    ws.run("sync", source, target)
    scan = source.image(None, subject=half, artifactType="a/scan")
    front.requests.clear()
    assert ws.json("sync", source, target, "--check", status=1)["pending"] == 1
    assert len(front.seen("GET .*/manifests/")) == 1  # The index, and not the other image.
    ws.run("sync", source, target)
    assert [entry["digest"] for entry in attached(target, half["digest"])] == [scan["digest"]]


@pytest.mark.parametrize("is_shared", [False, True])
def test_sync_catalog_copies_the_tags_of_an_entry(paper, repo, is_shared):
    root, outside = paper.catalog["registry"], f"{unique()}/far"
    tags = ["stable", f"{root}/team/app:ci", f"{REGISTRY}/{outside}:1", "not-yet"]
    paper.set(images=[{"name": PLAIN, "tags": tags[:3]}])
    if is_shared:
        paper.set(registry=None, repository=f"{root}/{PLAIN}")
    plan, prefix = paper.one("plan"), f"{PLAIN}-" * is_shared
    digest = paper.published(PLAIN).build(
        plan["key"], "20200101T000000Z-1", plan["checks_hash"], True, prefix
    )
    paper.run("build", "--push", PLAIN)
    paper.set(images=[{"name": PLAIN, "tags": tags}])

    assert "not-yet is not there" in paper.run("sync", "catalog", "oci-archive:all.tar").stderr
    paper.run("sync", "oci-archive:all.tar", copy := repo())
    own = copy if is_shared else Repository(f"{copy}/{PLAIN}")
    team = f"{root.split('/')[1]}/team/app" if is_shared else "team/app"
    assert own.tags() == {"stable", f"{prefix}latest", prefix + plan["key"]}
    assert Repository(f"{copy}/{team}").digests() == {"ci": digest}
    assert Repository(f"{copy}/{outside}").digests() == {"1": digest}
    assert paper.json("sync", "catalog", repo(), "--tag=ci")["copied"] == 1


@thorough
def test_a_machine_that_remembers_nothing_mounts_a_layer_of_another_image(quick, later):
    front, names = later(Proxy(REGISTRY)), ["a-linux-bookworm", "b-linux-bookworm"]
    quick.write("data", os.urandom(LARGE))
    quick.set(images=names, defaults={"files": {"/data": "data"}})
    quick.go_through(front, *names)
    quick.run("build", "--push", names[0])
    assert front.seen("PATCH")
    front.requests.clear()
    quick.env["XDG_CACHE_HOME"] = str(quick.home / "another")
    quick.run("build", "--push", names[1])
    assert not front.seen("PATCH") and quick.published(names[1]).can_pull("latest")
