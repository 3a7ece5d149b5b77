"""Evidence outlasts a registry's clean-up and a second writer, or the next run makes it again."""

import pytest

from support import arm, vendors
from support.oci import Repository
from support.proxy import Answer, Proxy
from support.signing import Key, attached, kinds, list_tag
from support.stack import REGISTRY_PROGRAM, sh, unique, until

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
PLAIN = ["inventory", "provenance", "verdict"]
MISSING = "its evidence is missing"
OWN_TAGS = r"PUT .*/manifests/sha256-\w+\.(?!sig$)"
thorough = pytest.mark.thorough


@pytest.fixture
def own(quick, registry, later):
    """A workspace that publishes through a proxy to a registry that it may clean."""
    behind = registry()
    quick.only_checks("os")
    quick.front = later(Proxy(behind.host))
    quick.set(registry=f"{quick.front.host}/ci", images=[NAME])
    quick.repository = Repository(f"{behind.host}/ci/{NAME}")
    config = behind.folder / "config.yml"
    quick.clean = lambda: sh(REGISTRY_PROGRAM, "garbage-collect", "--delete-untagged", config)
    return quick


def sign(ws):
    ws.set(signing_key={"file": "~/ci.pem"})
    return Key(ws.home / "ci")


def use_two_platforms(ws, small_base, **entry):
    arm.pretend(ws, small_base)
    ws.set(images=[{"name": NAME, "platforms": ["linux/amd64", "linux/arm64"], **entry}])


def publish(ws, *options):
    return ws.one("build", "--push", NAME, *options)


def present(repository, digest):
    """The entries of an image's list, each of which must be there."""
    entries = attached(repository, digest)
    assert all(repository.can_pull(entry["digest"]) for entry in entries)
    return entries


def drop_entries(repository, digest, *names):
    entries = attached(repository, digest)
    kept = [entry for entry in entries if entry["annotations"]["imgctl.evidence"] not in names]
    repository.index(list_tag(digest), kept)


def test_evidence_outlasts_a_clean_up_and_what_is_lost_comes_back_on_the_same_image(own):
    key, image = sign(own), publish(own)
    own.clean()
    assert key.accepts(image["ref"]) and own.one("plan")["reason"] == "up to date"

    # One document is deleted, and a second writer of the list drops the builder's word.
    entries = attached(own.repository, image["digest"])
    drop_entries(own.repository, image["digest"], "origin")
    own.repository.delete(entries[0]["digest"])
    assert own.one("plan")["reason"] == MISSING
    own.run("sync", "catalog", "oci:out")
    assert publish(own)["digest"] == image["digest"]
    entries = present(own.repository, image["digest"])
    assert set(kinds(entries, False)) == set(PLAIN) and "origin" in kinds(entries, True)
    assert own.one("plan")["reason"] == "up to date"


@thorough
def test_what_could_not_be_attached_without_a_key_is_attached_by_the_next_run(quick, front):
    quick.set(images=[NAME])
    quick.only_checks("os")
    published, refusing = quick.published(NAME), [True]
    quick.go_through(front, NAME)
    front.on("PUT .*/manifests/sha256", lambda _: refusing and Answer(400))
    image = publish(quick)
    assert image["promoted"] and "could not be attached" in image["warnings"][0]
    assert quick.one("plan")["reason"] == MISSING
    assert "checks" not in publish(quick), "they are of no use while the registry refuses"
    refusing.clear()
    assert publish(quick)["digest"] == image["digest"]
    assert kinds(present(published, image["digest"]), False) == PLAIN
    assert quick.one("plan")["reason"] == "up to date"


@thorough
@pytest.mark.parametrize("has_api", [False, True])
@pytest.mark.parametrize("signs", [False, True])
def test_evidence_that_had_no_tags_is_made_again_after_a_clean_up(own, repo, signs, has_api):
    key = sign(own) if signs else None
    refused = own.front.on(OWN_TAGS, Answer(403))
    if has_api:
        vendors.referrers_api(own.front)
    first = publish(own)
    own.front.hooks.pop(0)
    own.clean()
    assert refused
    assert own.one("plan")["reason"] == ("not built with the signing key" if signs else MISSING)
    own.run("sync", "catalog", copy := repo())
    own.run("sync", "--check", "catalog", copy)

    second = publish(own)
    assert signs or second["digest"] == first["digest"]
    own.clean()
    assert own.one("plan")["reason"] == publish(own)["reason"] == "up to date"
    own.run("sync", "catalog", copy)
    there = Repository(f"{copy}/{NAME}")
    assert kinds(present(there, second["digest"]), False) == PLAIN
    assert not key or key.accepts(second["ref"]) and key.accepts(f"{there}:latest")


@thorough
def test_an_earlier_build_keeps_its_signature_for_a_rollback(own):
    key, first = sign(own), publish(own)
    own.component("note", f": {unique()}")
    publish(own)
    own.clean()
    assert own.json("rollback", NAME)["digest"] == first["digest"]
    assert key.accepts(f"{own.repository}:latest")


@thorough
def test_an_image_that_someone_else_pushed_is_not_signed_as_one_that_lost_its_evidence(own):
    key, real = sign(own), publish(own)
    evil = f"{own.repository}:build-{real['build']}"
    sh("crane", "mutate", evil, "--env=EVIL=1", "-t", evil)
    planted = own.repository.digest(f"build-{real['build']}")
    assert publish(own)["reason"] == "not built with the signing key"
    assert not key.accepts(f"{own.repository}@{planted}")


@thorough
@pytest.mark.parametrize("signs", [False, True])
def test_an_index_and_its_platforms_get_their_evidence_back(own, small_base, signs):
    key = sign(own) if signs else None
    use_two_platforms(own, small_base)
    index = publish(own)
    own.clean()
    assert own.one("plan")["reason"] == "up to date"
    half = index["members"][1]["digest"]
    lacks = "its pass is not signed" if signs else MISSING
    for losers, reason in [
        ([index["digest"]], "up to date, but its index lacks evidence"),
        ([index["digest"], half], f"linux/arm64: {lacks}"),
    ]:
        for digest in losers:
            for entry in attached(own.repository, digest):
                if entry["annotations"]["imgctl.evidence"] != "origin":
                    own.repository.delete(entry["digest"])
        assert own.one("plan")["reason"] == reason
        assert publish(own)["digest"] == index["digest"]
        for digest in losers:
            assert kinds(present(own.repository, digest), False) == PLAIN
        assert not key or key.accepts(index["ref"])
        assert own.one("plan")["reason"] == "up to date"


@thorough
def test_two_machines_that_attach_at_once_keep_each_others_entries(quick, front):
    quick.set(images=[NAME])
    published, image, direct = quick.published(NAME), publish(quick), quick.catalog["registry"]
    quick.set(registry=front.before(direct), defaults={"checks": [{"id": "one", "run": "true"}]})
    writing = front.hold(r"PUT .*/manifests/sha256-\w+$", times=1)
    slow = quick.start("build", "--push", NAME)
    until(writing.reached.is_set)
    quick.set(registry=direct, defaults={"checks": [{"id": "other", "run": "true"}]})
    publish(quick)
    writing.set()
    quick.finish(slow)
    assert kinds(attached(published, image["digest"]), False).count("verdict") == 3


@thorough
def test_a_run_trusts_what_it_attached_while_quay_gives_an_old_list(quick, small_base, front, repo):
    key, cached = sign(quick), {}
    vendors.referrers_api(front)
    fresh = front.hooks[-1][1]
    front.hooks[-1] = (front.hooks[-1][0], lambda r: cached.setdefault(r.path, fresh(r)))
    # Its lists of tags are old too.
    vendors.CachedLists(front)
    use_two_platforms(quick, small_base, tags=[elsewhere := f"{repo()}:ci"])
    quick.set(registry=front.before(quick.catalog["registry"]))
    index = publish(quick)
    assert index["promoted"] and key.accepts(elsewhere)
    cached.clear()
    assert key.accepts(index["ref"])


def refer(repository, subject):
    """A made-up referrer of that manifest. Gives its entry in a list."""
    entry = repository.image(None, subject=subject, artifactType="a/scan")
    return {key: entry[key] for key in ("mediaType", "digest", "size")}


def test_sync_passes_over_what_the_source_lost_and_brings_back_what_the_target_did(ws, repo):
    source, target = repo(), repo()
    image = source.image("1")
    kept, lost = refer(source, image), refer(source, image)
    source.index(list_tag(image["digest"]), [kept, lost])
    source.delete(lost["digest"])
    for _ in range(2):
        ws.run("sync", f"{source}:1", target)
        assert present(target, image["digest"]) == [kept]
        ws.run("sync", "--check", f"{source}:1", target)
        target.delete(kept["digest"])
        ws.run("sync", "--check", f"{source}:1", target, status=1)
