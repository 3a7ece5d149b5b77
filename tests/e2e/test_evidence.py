"""What is attached to published images, as cosign, syft and oras read it; verify and find."""

import base64
import json
import os
import shlex

import pytest

from support import vendors
from support.oci import Repository
from support.proxy import Answer
from support.signing import TYPES, VERDICT, Key, attached, content, kinds, list_tag
from support.stack import REGISTRY, sh, unique

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
PLAIN = ["inventory", "provenance", "verdict"]
SIGNED = ["inventory", "origin", "provenance", "signature", "verdict"]
thorough = pytest.mark.thorough


@pytest.fixture
def key(quick):
    quick.set(images=[NAME], signing_key={"file": "~/ci.pem"})
    return Key(quick.home / "ci")


def publish(ws, status=0):
    return ws.one("build", "--push", NAME, status=status)


def publish_another(ws):
    ws.component("note", f": {unique()}")
    return publish(ws)


def move_evidence(repository, entries, to):
    """Attaches the same files to another image, as someone who can push would."""
    manifest = repository.call("GET", f"manifests/{to}")
    subject = {"mediaType": manifest.headers["Content-Type"], "size": len(manifest.body)}
    moved = []
    for entry in entries:
        referrer = {**repository.manifest(entry["digest"]), "subject": {**subject, "digest": to}}
        moved.append({**entry, **repository.put(None, referrer)})
    return moved


def test_a_policy_json_accepts_what_is_signed_and_refuses_another_key(quick, key, repo):
    copy, other = repo(), Key(quick.home / "other")
    quick.only_checks("os")
    quick.set(images=[{"name": NAME, "tags": [f"{copy}:stable"]}])
    image, published = publish(quick), quick.published(NAME)
    assert key.lets_pull(f"{published}:latest") and key.lets_pull(f"{copy}:stable")
    assert not other.lets_pull(image["ref"])
    assert key.cosign("verify", image["ref"], "--new-bundle-format=false").returncode == 0

    # Somebody else's signature stays, and a lost one is made again.
    tag = f"{list_tag(image['digest'])}.sig"
    signatures = published.manifest(tag)
    published.delete(tag)
    assert not key.lets_pull(image["ref"])
    assert quick.one("plan")["reason"] == "its pass is not signed"
    theirs = {
        **signatures["layers"][0],
        "annotations": {"dev.cosignproject.cosign/signature": "eA=="},
    }
    published.put(tag, {**signatures, "layers": [theirs]})
    quick.only_checks("os", "environment")
    publish(quick)
    assert published.manifest(tag)["layers"][0] == theirs and key.lets_pull(image["ref"])


def test_cosign_accepts_what_is_signed_and_its_copies_and_nothing_else(quick, key, repo):
    commit, published = quick.commit(), quick.published(NAME)
    image, latest = publish(quick), f"{published}:latest"
    assert key.accepts(latest)
    (inventory,), (provenance,), (verdict,) = (key.attested(latest, kind) for kind in TYPES)
    assert inventory["metadata"]["component"]["version"] == image["digest"]
    assert [d["digest"] for d in provenance["buildDefinition"]["resolvedDependencies"]] == [
        {"gitCommit": commit},
        {"sha256": image["base"]["digest"][7:]},
    ]
    assert [c["id"] for c in verdict["checks"]] == [c["id"] for c in image["checks"]]
    ours = key.verify(latest)
    assert (ours["signed"], ours["verdict"], ours["commit"]) == (True, "passed", commit)
    assert "verdict  passed" in quick.run("verify", NAME, "--key", key.public).stdout
    assert publish(quick)["reason"] == "up to date"

    quick.run("sync", "catalog", "oci-archive:gap.tar")
    quick.run("sync", "oci-archive:gap.tar", far := repo())
    assert key.accepts(f"{far}/{NAME}:latest")

    assert not Key(quick.home / "other").accepts(latest)
    sh("crane", "mutate", latest, "--env=EVIL=1", "-t", f"{published}:changed")
    assert not key.accepts(f"{published}:changed")
    changed, own = published.digest("changed"), attached(published, image["digest"])
    published.index(list_tag(changed), move_evidence(published, own, changed))
    assert not key.accepts(f"{published}:changed")
    assert "signed for another image" in key.verify(f"{published}:changed")["error"]


@pytest.mark.thorough
def test_a_verdict_from_another_image_is_not_taken_and_gc_takes_the_evidence(quick, key):
    first, second, published = publish(quick), publish_another(quick), quick.published(NAME)

    def is_verdict(entry):
        return entry["annotations"]["imgctl.evidence"] == "verdict"

    old, own = attached(published, first["digest"]), attached(published, second["digest"])
    moved = move_evidence(published, filter(is_verdict, old), second["digest"])
    published.index(list_tag(second["digest"]), [e for e in own if not is_verdict(e)] + moved)
    assert not key.accepts(second["ref"]) and key.verify(second["ref"])["verdict"] is None

    published.index(list_tag(second["digest"]), own)
    quick.run("gc", "--apply", "--keep=1", "--min-age=0s")
    left = {tag.split(".")[0] for tag in published.tags() if "sha256" in tag}
    assert left == {list_tag(second["digest"])}
    assert [published.digest(entry["digest"]) for entry in old] == [None] * 8
    assert key.accepts(second["ref"])


def test_an_inventory_without_sources_is_made_anew_when_its_image_is_checked(quick):
    quick.set(images=[NAME])
    digest, published = publish(quick)["digest"], quick.published(NAME)
    old = {"type": "library", "name": "libc6", "version": "1", "purl": "pkg:deb/debian/libc6@1"}
    inventory, *others = attached(published, digest)
    referrer = published.manifest(inventory["digest"])
    document = json.dumps({"bomFormat": "CycloneDX", "components": [old]}).encode()
    referrer["layers"] = [published.put_blob(document, inventory["artifactType"])]
    for notes in (referrer["annotations"], inventory["annotations"]):
        for key in ("imgctl.inventory", "imgctl.packages", "imgctl.sources"):
            del notes[key]
    published.delete(inventory["digest"])
    published.index(list_tag(digest), [{**inventory, **published.put(None, referrer)}, *others])
    assert quick.json("find", "glibc")["images"] == []
    quick.set(defaults={"checks": [{"id": "newer", "run": "true"}]})
    assert publish(quick)["digest"] == digest
    assert "libc6" in {image["package"] for image in quick.json("find", "glibc")["images"]}


def test_syft_reads_the_inventory_and_find_pulls_no_layer(own_apt, apt, front, tmp_path):
    ws, other = own_apt, "u-linux-bookworm"
    apt.add("bad", "1:5.6.1-1")
    ws.set(images=[{"name": NAME, "apt": ["bad"]}, other, "never-linux-bookworm"])
    image = ws.json("build", "--push", NAME, other)["images"][0]
    assert "packages" not in image
    assert kinds(attached(ws.published(NAME), image["digest"]), False) == PLAIN

    kind = "--artifact-type=application/vnd.cyclonedx+json"
    found = json.loads(sh("oras", "discover", "--plain-http", "--format=json", kind, image["ref"]))
    (referrer,) = found.get("referrers") or found["manifests"]  # oras 1.3 renamed it.
    (layer,) = ws.published(NAME).manifest(referrer["digest"])["layers"]
    sh(
        "oras",
        "blob",
        "fetch",
        "--plain-http",
        "-o",
        tmp_path / "bom",
        f"{ws.published(NAME)}@{layer['digest']}",
    )
    offline = {**os.environ, "SYFT_CHECK_FOR_APP_UPDATE": "false"}
    read = json.loads(sh("syft", "convert", tmp_path / "bom", "-o", "syft-json", env=offline))
    assert (read["distro"]["id"], read["distro"]["versionID"]) == ("debian", "12")
    assert read["source"]["metadata"]["manifestDigest"] == image["digest"]
    assert ("bad", "1:5.6.1-1", "deb") in {
        (package["name"], package["version"], package["type"]) for package in read["artifacts"]
    }

    layers = [layer["digest"] for layer in ws.published(NAME).manifest("latest")["layers"]]
    ws.published("never-linux-bookworm").build("0" * 16, "20200101T000000Z-1")
    ws.set(registry=front.before(ws.catalog["registry"]))
    ws.env["DOCKER_HOST"] = "unix:///no/engine"
    result = ws.json("find", "bad=5.6")
    assert [(i["name"], i["digest"], i["version"]) for i in result["images"]] == [
        (NAME, image["digest"], "1:5.6.1-1")
    ]
    assert [i["name"] for i in result["unknown"]] == ["never-linux-bookworm"]
    assert ws.json("find", "bad=5.7")["images"] == []
    assert list(ws.by_name("version", "find", "debian", "u-*").items()) == [(other, "12")]
    assert "found in 2 of 2" in ws.run("find", "bash").stderr
    assert not front.seen("|".join(layers))

    # An inventory that is too long for its annotation is fetched.
    entries = attached(own := Repository(image["ref"].split("@")[0]), image["digest"])
    del entries[0]["annotations"]["imgctl.packages"]
    own.index(list_tag(image["digest"]), entries)
    assert ws.json("find", "bad=5.6") == result

    front.on(f"/{NAME}/", Answer(500))
    assert NAME in ws.run("find", "bad", status=3).stderr


@thorough
def test_find_looks_in_older_builds_when_asked_and_in_a_shared_repository(own_apt, apt):
    ws = own_apt
    apt.add("bad", "1")
    ws.set(
        registry=None, repository=f"{REGISTRY}/{unique()}", images=[{"name": NAME, "apt": ["bad"]}]
    )
    old = publish(ws)
    ws.set(images=[NAME])
    publish(ws)
    assert ws.json("find", "bad")["images"] == []
    found = ws.one("find", "bad", "--every-build")
    assert (found["ref"], found["tag"]) == (old["ref"], f"{NAME}-build-{old['build']}")


def encrypt(key):
    return sh("openssl", "pkey", "-in", key.private, "-aes128", "-passout", "pass:word")


def test_a_key_that_cannot_be_read_stops_the_run_before_it_builds(quick, key, engine):
    folder = quick.home
    sh("cosign", "generate-key-pair", cwd=folder, env={**os.environ, "COSIGN_PASSWORD": ""})
    for text, cause in [
        (encrypt(key), "it has a password"),
        (key.private.read_text()[:150], "holds no private key"),
        (key.public.read_text(), "it is a public key"),
        (Key(folder / "large", "P-384").private.read_text(), "secp384r1, not ECDSA P-256"),
        (sh("openssl", "genpkey", "-algorithm", "ed25519"), "ED25519, not"),
        ((folder / "cosign.key").read_text(), "cosign's own"),
    ]:
        key.private.write_text(text)
        said = quick.run("build", "--push", NAME, status=2).stderr
        assert cause in said and text.splitlines()[1] not in said
    key.private.unlink()
    assert "~/ci.pem" in quick.run("nightly", status=2).stderr
    quick.set(signing_key={"env": "NO_SUCH_KEY"})
    assert "NO_SUCH_KEY is not set" in quick.run("build", "--push", NAME, status=2).stderr
    assert quick.one("plan")["action"] == "build"
    for written in ({}, {"file": ""}, {"file": "a", "env": "B"}):
        quick.set(signing_key=written)
        assert "give either file or env" in quick.run("plan", status=2).stderr
    assert not engine.seen("/build") and not quick.published(NAME).tags()


@thorough
def test_a_key_as_people_save_it_signs_and_stays_out_of_images(quick, key):
    legacy = sh("openssl", "ec", "-in", key.private)
    quick.env["KEY"] = "\ufeff" + "".join(f"  {line} \r\n" for line in legacy.splitlines())
    quick.set(signing_key={"env": "KEY"})
    image = publish(quick)
    key.public.write_text("\ufeff" + key.public.read_text().replace("\n", " \r\n"))
    assert key.verify(image["ref"])["signed"]

    quick.write("own/Dockerfile", f"FROM {quick.catalog['bases']['debian']}:12\nCOPY . /all\n")
    quick.write("own/ci.pem", key.private.read_text())
    for entry in ({"dockerfile": "own/Dockerfile"}, {"files": {"/all": "own"}}):
        quick.set(signing_key={"file": "own/ci.pem"}, images=[{"name": NAME, **entry}])
        assert "the signing key is among the files" in publish(quick, 2)["error"]


def test_no_tag_moves_before_the_signature_is_there(quick, key, front, registry):
    far, published = registry(), quick.published(NAME)
    quick.go_through(front, NAME)
    quick.set(images=[{"name": NAME, "tags": [f"{front.host}/{unique()}/team:ci"]}])
    refusing = [True]
    front.on("PUT .*/manifests/sha256:", lambda _: refusing and Answer(400))
    assert "could not be signed" in publish(quick, 3)["error"]
    assert {tag.split("-")[0] for tag in published.tags()} == {"build"}

    refusing.clear()
    front.requests.clear()
    image = publish(quick)
    written = [request.path for request in front.seen(r"PUT .*/manifests/(?!sha256:)[^.]*$")]
    order = [path.rsplit("/", 1)[1].split("-")[0] for path in written]
    assert order == [
        "build",
        "sha256",
        "pass",
        image["key"],
        "latest",
        "promo",
        "sha256",
        "ci",
        "for",
    ]
    assert key.accepts(quick.catalog["images"][0]["tags"][0])
    quick.run("sync", published, f"{far.host}/copy")
    assert key.accepts(f"{far.host}/copy:latest")


@thorough
def test_a_registry_that_takes_only_images_still_gets_them_if_nothing_is_signed(quick, front):
    quick.go_through(front, NAME)
    front.on("PUT .*/manifests/sha256:", Answer(400))
    image = publish(quick)
    assert image["promoted"] and "evidence could not be attached" in image["warnings"][0]


def test_the_referrers_api_is_used_where_there_is_one(quick, key, front, repo):
    published, lists = quick.published(NAME), vendors.referrers_api(front)
    quick.go_through(front, NAME)
    first = publish(quick)
    assert list_tag(first["digest"]) not in published.tags()
    assert key.accepts(first["ref"]) and quick.one("find", "bash")["digest"] == first["digest"]
    assert publish(quick)["reason"] == "up to date"

    quick.run("sync", f"{front.before(published)}:latest", without := repo())
    quick.run("sync", without, again := front.before(repo()))
    assert key.accepts(f"{without}:latest") and key.accepts(f"{again}:latest")

    second = publish_another(quick)
    found = quick.json("find", "bash", "--every-build")["images"]
    assert {image["digest"] for image in found} == {first["digest"], second["digest"]}
    quick.run("gc", "--apply", "--keep=1", "--min-age=0s")
    assert lists[f"/v2/{published.path}", first["digest"]] == {}


@thorough
def test_sync_keeps_what_the_target_has_attached_and_brings_what_is_new(quick, repo):
    image, copy = publish(quick), repo()
    quick.run("sync", quick.published(NAME), copy)
    (quick.path / "scan").write_text("clean")
    target = f"{copy}@{image['digest']}"
    sh("oras", "attach", "--plain-http", "--artifact-type=a/scan", target, "scan", cwd=quick.path)
    quick.run("sync", "--check", quick.published(NAME), copy)
    quick.set(defaults={"checks": [{"id": "new", "run": "true"}]})
    publish(quick)
    quick.run("sync", "--check", f"{quick.published(NAME)}:latest", copy, status=1)
    quick.run("sync", f"{quick.published(NAME)}:latest", copy)
    types = [entry["artifactType"] for entry in attached(copy, image["digest"])]
    assert len(types) == 5 and "a/scan" in types


@thorough
def test_gc_takes_our_evidence_of_an_image_that_is_gone_and_no_other(quick):
    quick.set(images=[NAME])
    first, published = publish(quick), quick.published(NAME)
    publish_another(quick)
    published.delete(first["digest"])
    published.index(theirs := "sha256-" + "0" * 64, [published.image(None)])
    quick.run("gc")
    assert list_tag(first["digest"]) in published.tags()
    quick.run("gc", "--apply")
    assert list_tag(first["digest"]) not in published.tags() and theirs in published.tags()


def test_a_new_key_signs_only_what_it_built_and_rollback_says_what_is_unsigned(quick):
    quick.set(images=[NAME])
    unsigned, key = publish(quick), Key(quick.home / "ci")
    quick.set(signing_key={"file": "~/ci.pem"})
    assert quick.one("plan")["reason"] == "not built with the signing key"
    signed = quick.one("build", "--push", "--no-promote", NAME)
    assert signed["key"] == unsigned["key"] and signed["to_pull"] == 0
    assert "--allow-unpromoted" in key.verify(signed["ref"])["error"]
    assert key.verify(signed["ref"], "--allow-unpromoted")["status"] == 0
    assert publish(quick)["digest"] == signed["digest"]
    assert key.accepts(signed["ref"]) and not key.accepts(unsigned["ref"])
    assert "--allow-unsigned" in quick.run("rollback", NAME, status=1).stderr
    assert quick.published(NAME).digest("latest") == signed["digest"]

    key = Key(quick.home / "ci")
    assert key.accepts(publish(quick)["ref"])
    assert "no pass that this key signed" in quick.run("rollback", NAME, status=1).stderr
    key.private.unlink()
    assert quick.one("plan")["reason"] == "up to date"
    assert quick.json("rollback", NAME)["digest"] == signed["digest"]
    assert quick.json("rollback", NAME, "--allow-unsigned")["digest"] == unsigned["digest"]


@thorough
def test_an_image_that_was_slipped_in_under_a_builds_tag_is_not_signed(quick, key):
    real, published = publish(quick), quick.published(NAME)
    quick.shift_clock(60)
    tag = f"build-{real['build']}1"
    sh("crane", "mutate", real["ref"], "--env=EVIL=1", "-t", f"{published}:{tag}")
    planted = published.digest(tag)
    own = attached(published, real["digest"])
    origin = [entry for entry in own if entry["annotations"]["imgctl.evidence"] == "origin"]
    published.index(list_tag(planted), move_evidence(published, origin, planted))
    assert "no holder of the signing key built it" in publish(quick, (1, 3))["error"]
    published.delete(list_tag(planted))
    assert publish(quick)["reason"] == "not built with the signing key"
    assert not key.accepts(f"{published}@{planted}") and key.accepts(f"{published}:latest")

    # Nor does the builder's word pass for a signature.
    word = content(published, origin[0])
    assert json.loads(base64.b64decode(json.loads(word)["payload"]))["digest"] == real["digest"]
    assert "in-toto" not in json.loads(word)["payloadType"]


@thorough
def test_a_later_failure_is_signed_too_until_the_image_passes_again(quick, key, repo):
    quick.set(images=[{"name": NAME, "tags": [elsewhere := f"{repo()}:ci"]}])
    quick.shift_clock(600)  # The failure comes from a clock that is behind this.
    image = publish(quick)
    quick.shift_clock(0)
    quick.set(defaults={"checks": [{"id": "strict", "run": "false"}]})
    publish(quick, 1)
    for refused in key.verify(image["ref"]), key.verify(elsewhere):
        assert (refused["status"], refused["signed"], refused["verdict"]) == (1, True, "failed")
    assert {v["verdict"] for v in key.attested(image["ref"], VERDICT)} == {"passed", "failed"}
    quick.set(defaults=None)
    quick.run("build", "--push", "--no-promote", NAME)
    assert key.verify(image["ref"])["verdict"] == "failed"
    assert publish(quick)["reason"] == "its pass is not signed"
    assert key.verify(image["ref"])["verdict"] == key.verify(elsewhere)["verdict"] == "passed"
    assert kinds(attached(quick.published(NAME), image["digest"]), True) == SIGNED + ["verdict"] * 2


@thorough
def test_sync_moves_no_tag_without_its_signature(quick, key, front, repo):
    publish(quick)
    source, copy = quick.published(NAME), repo()
    refusing = [True]
    front.on("PUT .*/manifests/sha256-", lambda _: refusing and Answer(400))
    said = quick.run("sync", source, front.before(copy), status=1).stderr
    assert shlex.split(said.splitlines()[-1])[-3:] == ["sync", str(source), front.before(copy)]
    assert not copy.tags()

    refusing.clear()
    vendors.CachedLists(front)
    quick.run("sync", front.before(source), copy)
    newer = publish_another(quick)
    quick.run("sync", front.before(source), copy)
    assert copy.digest("latest") == newer["digest"] and key.accepts(f"{copy}:latest")


@thorough
def test_verify_names_what_is_wrong_with_its_arguments(ws, repo, tmp_path):
    key = Key(tmp_path / "k")
    (source := repo()).image("1")
    assert "--key FILE" in ws.run("verify", f"{source}:1", status=2).stderr
    assert "no public key" in ws.run("verify", source, "--key=images/catalog.yaml", status=2).stderr
    assert key.verify(f"{source}:1")["signed"] is False
    absent = key.verify(f"{source}:absent")
    assert (absent["status"], absent["error"]) == (2, f"{source} has no image 'absent'")
