"""sync and the mirror, on real registries."""

import os
import random
import threading
import time

import pytest

from support import oci
from support.cases import repeats, rounds
from support.oci import Repository
from support.proxy import Proxy
from support.stack import REGISTRY, docker, on_podman, sh, unique, until

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"


def counts(result):
    return result["copied"], result["unchanged"], result["failed"]


@pytest.fixture
def source(repo):
    source = repo()
    shared = os.urandom(2 << 20)
    source.image("12.4.1-devel", [shared, os.urandom(99)])
    source.image("12.8.0-devel", [shared], kind=oci.DOCKER)
    source.index("13.0-list", [source.image(None, kind=oci.DOCKER)], oci.DOCKER_LIST)
    source.attested_index("multi")
    source.image(source.digest("multi").replace(":", "-") + ".sig")
    return source


def test_peers_see_the_same_digests_through_login_and_tls(ws, source, registry):
    locked, secure = registry(login=("robot", "secret")), registry(tls=True)
    assert "docker login" in ws.run("sync", source, f"{locked.host}/aa", status=3).stderr
    ws.login({"auths": {locked.host: {"auth": "cm9ib3Q6c2VjcmV0"}}})
    assert counts(ws.json("sync", source, f"{locked.host}/aa")) == (5, 0, 0)
    assert "ca_file" in ws.run("sync", f"{locked.host}/aa", f"{secure.host}/bb", status=3).stderr
    ws.set(registries={secure.host: {"ca_file": str(secure.ca)}})
    assert counts(ws.json("sync", f"{locked.host}/aa", f"{secure.host}/bb")) == (5, 0, 0)
    env = {**ws.env, "SSL_CERT_FILE": str(secure.ca)}
    for tag, digest in source.digests().items():
        assert sh("crane", "digest", f"{locked.host}/aa:{tag}", env=env) == digest
        raw = sh("skopeo", "inspect", "--raw", f"docker://{secure.host}/bb:{tag}", env=env)
        assert oci.digest_of(raw.encode()) == digest


@pytest.mark.thorough
def test_the_engine_runs_a_synced_cuda_image(ws, cuda_base, registry):
    target = f"{registry().host}/cuda"
    ws.run("sync", cuda_base, f"{target}:copy")
    assert "release 13.0" in docker(
        "run", "--rm", "--network=none", f"{target}:copy", "nvcc", "--version"
    )
    docker("rmi", f"{target}:copy")


def test_each_blob_moves_once_and_an_unchanged_tag_costs_two_heads(
    ws, source, registry, front, later
):
    behind = registry()
    far = later(Proxy(behind.host))
    ends = source.name.replace(REGISTRY, front.host), f"{far.host}/a"
    ws.run("sync", *ends)
    assert Repository(f"{behind.host}/a").digests() == source.digests()
    assert sorted(r.path[-71:] for r in front.seen("GET .*/blobs/")) == sorted(source.known)
    front.requests.clear(), far.requests.clear()
    assert counts(ws.json("sync", *ends)) == (0, 5, 0)
    assert not front.seen("GET .*/manifests/") and (len(front.requests), len(far.requests)) == (
        7,
        6,
    )


def test_a_host_gets_no_more_than_its_cap(ws, source, repo, front):
    inside, most, lock = [0], [0], threading.Lock()

    def count(request):
        with lock:
            inside[0] += 1
            most[0] = max(most[0], inside[0])
        answer = request.forward()
        answer.whole()
        with lock:
            inside[0] -= 1
        return answer

    front.on("", count)
    ws.set(registries={front.host: {"connections": 2}})
    ws.run("sync", source, repo().name.replace(REGISTRY, front.host))
    assert most[0] == 2


@pytest.mark.parametrize(
    "options, tags",
    [
        (["--tag=12.*", "--exclude=*.8.*"], {"12.4.1-devel"}),
        (["--regex=12|13.*"], {"13.0-list"}),
        (["--versions=>12.4 <=13"], {"12.8.0-devel", "13.0-list"}),
        (["--tag=multi", "--no-referrers"], {"multi"}),
    ],
)
def test_filters(ws, source, repo, options, tags):
    ws.run("sync", source, target := repo(), *options)
    assert target.tags() == tags


def test_a_signature_goes_with_its_image_and_an_attestation_with_its_platform(ws, source, repo):
    ws.run("sync", f"{source}:multi", f"{(target := repo())}:renamed")
    assert target.tags() == {"renamed", source.digest("multi").replace(":", "-") + ".sig"}
    for expected in [(1, 0, 0), (0, 1, 0)]:
        assert (
            counts(ws.json("sync", f"{source}:multi", target, "--platform=linux/arm64")) == expected
        )
    assert target.manifest("multi")["manifests"] == source.manifest("multi")["manifests"][
        1::2
    ] and target.can_pull("multi")


def test_dry_run_and_check_write_nothing(ws, source, repo):
    ws.set(
        sync=[{"name": "job", "from": source.name, "to": (target := repo()).name, "tags": ["12.*"]}]
    )
    assert (
        ws.json("sync", "--dry-run")["pending"]
        == ws.json("sync", "job", "--check", status=1)["pending"]
        == 2
    )
    assert not target.tags()
    ws.run("sync")
    ws.run("sync", "--check")
    source.image("12.8.0-devel")
    assert ws.run("sync", "--check", status=1).stdout.startswith(
        f"to copy: {target}:12.8.0-devel\n"
    )


@pytest.mark.parametrize("kind", ["oci-archive", *repeats("oci")])
def test_an_air_gap_is_crossed_in_two_exports(ws, source, repo, kind):
    first, second, target = f"{kind}:{ws.home}/first", f"{kind}:{ws.home}/second", repo()
    ws.run("sync", source, first, "--tag=12.4*")
    assert counts(ws.json("sync", source, first, "--tag=12.4*", "--tag=multi")) == (1, 1, 0)
    sh(
        "skopeo",
        "--insecure-policy",
        "copy",
        "--dest-tls-verify=false",
        "--all",
        "--preserve-digests",
        f"{first}:multi",
        f"docker://{(copy := repo())}:x",
    )
    assert copy.digest("x") == source.digest("multi")
    assert ws.json("sync", source, second, "--without", first)["bytes"] < 1 << 20
    shared = source.manifest("12.8.0-devel")["layers"][0]["digest"]
    assert shared in ws.json("sync", second, target, status=1)["missing"] and target.tags() == {
        "13.0-list"
    }
    ws.run("sync", first, target)
    ws.run("sync", second, target)
    assert target.digests() == source.digests() and all(map(target.can_pull, target.tags()))


def test_crane_reads_a_layout(ws, source, repo):
    ws.run("sync", f"{source}:12.4.1-devel", "oci:out")
    sh("crane", "push", ws.path / "out", f"{(copy := repo())}:x")
    assert copy.digest("x") == source.digest("12.4.1-devel")


def pulls_once_written(target, tag):
    """The registry lists a tag a moment before it has finished the request that writes it."""
    until(lambda: target.call("HEAD", f"manifests/{tag}").status == 200, seconds=10)
    return target.can_pull(tag)


@pytest.mark.parametrize("kills", [1, *repeats(5), *rounds(50)])
def test_a_killed_sync_leaves_only_tags_that_pull(ws, repo, registry, kills):
    source, far, chance = repo(), registry(), random.Random(1)
    layers = [os.urandom(300_000 * n) for n in range(1, 7)]
    for number in range(12):
        source.image(f"v{number}", chance.sample(layers, 3) + [os.urandom(999)])
    start = time.monotonic()
    whole = ws.json("sync", source, f"{far.host}/timing")["blobs"]
    duration = time.monotonic() - start
    for number in range(kills):
        process = ws.start("sync", source, target := Repository(f"{far.host}/k{number}"))
        time.sleep(chance.uniform(0, duration))
        process.kill()
        process.communicate()
        assert all(pulls_once_written(target, tag) for tag in target.tags())
        present = sum(
            target.call("HEAD", f"blobs/{digest}").status == 200 for digest in source.known
        )
        assert ws.json("sync", source, target)["blobs"] <= whole - present
        assert target.digests() == source.digests()


@pytest.mark.thorough
def test_the_catalogs_promoted_images_cross_with_each_layer_once(quick, registry):
    quick.set(images=["t-linux-bookworm", NAME])
    images = quick.json("build", "--push", "--all")["images"]
    quick.run("sync", "catalog", "oci-archive:all.tar")
    result = quick.json("sync", "oci-archive:all.tar", f"{(far := registry()).host}/ci")
    assert result["copied"] == 12 and result["mounted"] >= 1
    for image in images:
        tags = Repository(f"{far.host}/ci/{image['name']}").digests()
        evidence = [tag for tag in tags if tag.startswith(image["digest"].replace(":", "-"))]
        assert len([tags.pop(tag) for tag in evidence]) == 4
        assert tags == {"latest": image["digest"], image["key"]: image["digest"]}


def test_a_mirrored_base_outlives_its_deletion(quick, repo, small_base, engine):
    upstream = repo("debian")
    quick.run("sync", small_base, upstream)
    quick.set(bases={"debian": upstream.name}, images=[NAME])
    key = quick.one("plan")["key"]
    quick.run("lock")
    quick.set(mirror=f"{REGISTRY}/{unique()}")
    assert quick.one("lock", "--check", status=1)["state"] == "unmirrored"
    assert "not in the mirror yet" in quick.run("plan").stderr
    quick.run("lock")
    upstream.delete("12")
    (base,) = quick.json("bases")["bases"]
    assert (base["state"], base["mirrored"], base["images"]) == ("gone", True, [NAME])
    assert "but mirrored" in quick.run("lock").stdout
    assert quick.one("build", "--push", NAME)["key"] == key
    # Podman pulls nothing, since it finds a digest that it has under any name.
    pulls = engine.seen("images/create")
    assert pulls or on_podman()
    assert all(quick.catalog["mirror"].split("/")[1] in pull.path for pull in pulls)
    assert quick.one("build", "new-linux-bookworm")["verdict"] == "passed"


@pytest.mark.thorough
def test_an_import_mounts_what_an_earlier_one_brought_for_another_name(quick, registry):
    quick.set(images=[NAME, "new-linux-bookworm-note"])
    quick.run("build", "--push", NAME)
    assert (
        "new-linux-bookworm-note has no `latest`"
        in quick.run("sync", "catalog", "oci-archive:1.tar").stderr
    )
    quick.run("build", "--push", "--all")
    assert (
        quick.json("sync", "catalog", "oci-archive:2.tar", "--without=oci-archive:1.tar")["bytes"]
        < 1 << 20
    )
    inside = f"{registry().host}/ci"
    assert (
        "import that one first" in quick.run("sync", "oci-archive:2.tar", inside, status=1).stderr
    )
    quick.run("sync", "oci-archive:1.tar", inside)
    quick.run("sync", "oci-archive:2.tar", inside)
    assert Repository(f"{inside}/new-linux-bookworm-note").can_pull("latest")


@pytest.mark.parametrize(
    "address, said",
    [
        ("../a.tar", "looks like a path"),
        ("oci-archive:typo.tar", "typo.tar does not exist"),
        (NAME, "is an image's name"),
    ],
)
def test_a_mistaken_address_is_named(ws, repo, address, said):
    assert said in ws.run("sync", address, repo(), status=2).stderr


def test_a_later_signature_of_one_platform_is_noticed(ws, source, repo):
    ends = f"{source}:multi", (target := repo())
    ws.run("sync", *ends)
    source.image(
        tag := source.manifest("multi")["manifests"][0]["digest"].replace(":", "-") + ".sig"
    )
    ws.run("sync", *ends, "--check", status=1)
    ws.run("sync", *ends)
    assert target.digest(tag) == source.digest(tag)


def test_an_export_by_digest_needs_a_tag(ws, source, repo):
    pinned = f"{source}@{source.digest('multi')}"
    assert "oci:out:TAG" in ws.run("sync", pinned, "oci:out", status=2).stderr
    ws.run("sync", pinned, "oci:out:mine")
    ws.run("sync", "oci:out", target := repo())
    assert target.digests() == {
        "mine": source.digest("multi"),
        **{tag: source.digest(tag) for tag in target.tags() if tag.endswith(".sig")},
    }


@pytest.mark.parametrize("kind", ["oci", *repeats("oci-archive")])
def test_two_exports_at_once_keep_each_others_tags(ws, source, repo, front, kind):
    place, go = f"{kind}:out", threading.Event()
    ws.run("sync", f"{source}:13.0-list", place)
    front.on("GET .*/blobs/", lambda request: go.wait() and None)
    slow = ws.start("sync", f"{source.name.replace(REGISTRY, front.host)}:12.8.0-devel", place)
    until(lambda: front.seen("GET .*/blobs/"))
    ws.run("sync", f"{source}:12.4.1-devel", place)
    go.set()
    ws.finish(slow)
    ws.run("sync", place, target := repo())
    assert target.tags() == {"13.0-list", "12.8.0-devel", "12.4.1-devel"} and all(
        map(target.can_pull, target.tags())
    )
