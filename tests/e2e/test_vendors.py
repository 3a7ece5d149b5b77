"""The registries and engines that people pay for, as a proxy can play them."""

import base64
import json
import os
import re
import subprocess
import tempfile

import pytest

from support import vendors
from support.cases import repeats
from support.oci import Repository
from support.proxy import Answer, Proxy, messages
from support.stack import BUILD, unique

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"
PLAIN = "t-linux-bookworm"
MB = 1 << 20


def give_helper(ws):
    """A credential helper that gives whatever is in the file which this returns."""
    secret = ws.write("secret", "first")
    script = f"""#!/bin/sh\necho "{{\\"Username\\": \\"u\\", \\"Secret\\": \\"$(cat '{secret}')\\"}}"\n"""
    (helper := ws.write("bin/docker-credential-mine", script)).chmod(0o755)
    ws.env["PATH"] += f":{helper.parent}"
    ws.login({"credsStore": "mine"})
    return secret


@pytest.mark.parametrize("when", ["PATCH", *repeats("PUT .*/manifests/")])
@pytest.mark.parametrize("vendor", ["token service", "ECR"])
def test_the_helper_is_asked_again_when_its_login_runs_out(ws, front, repo, vendor, when):
    (source := repo()).image("one", [os.urandom(2 * MB)])
    secret, target, refused, tokens = give_helper(ws), repo(), [], {}

    def judge(request, status):
        if vendors.password_of(request) != secret.read_text():
            refused.append(request)
            return vendors.refusal(status, "DENIED", "Your authorization token has expired")

    def as_ecr(request):
        if not vendors.password_of(request):
            return Answer(401, headers={"WWW-Authenticate": 'Basic realm="ecr"'})
        return judge(request, 403)

    def expire(request):
        secret.write_text("second")

    front.on(when, expire, times=1)
    if vendor == "ECR":
        front.on("", as_ecr)
    else:
        # The login runs out just after the client, whose token was refused, has looked it up.
        front.hooks.clear()
        front.on(
            when, lambda request: tokens.clear() or front.hooks.insert(0, ("/token", expire)), 1
        )
        tokens = vendors.token_service(front, lambda request, scopes: judge(request, 401))
    ws.run("sync", source, front.before(target))
    assert refused and target.can_pull("one")


def test_a_login_that_stays_refused_is_not_tried_for_ever(ws, front, repo):
    give_helper(ws)
    vendors.token_service(front, lambda request, scopes: Answer(401))
    assert "docker login" in ws.run("sync", front.before(repo()), "oci:out", status=3).stderr
    assert len(front.seen("/token")) == 1


def test_a_token_that_ends_early_costs_one_chunk(ws, front, repo):
    (source := repo()).image("one", [os.urandom(8 * MB)])
    chunks, target, tokens = iter(range(1, 999)), repo(), {}
    front.on("PATCH", lambda request: tokens.clear() if next(chunks) % 3 == 0 else None)
    tokens = vendors.token_service(front, lambda request, scopes: None)
    ws.set(registries={front.host: {"chunk_size": "1MB"}})
    result = ws.json("sync", source, front.before(target))
    assert len(front.seen("PATCH")) == 8 + 3 and target.can_pull("one")
    assert 8 * MB < result["bytes"] < 8 * MB + 999


def test_ghcr_gets_smaller_chunks_and_the_setting_is_named(ws, front, repo):
    (source := repo()).image("one", [os.urandom(9 * MB)])
    refused = front.on("PATCH", lambda request: Answer(416) if len(request.body) > 4 * MB else None)
    ws.set(registries={front.host: {"chunk_size": "5MB"}})
    said = ws.run("sync", source, front.before(target := repo())).stderr
    assert len(refused) == 1 and "`chunk_size` to 4MB" in said and target.can_pull("one")


def test_buildkits_cache_is_copied(ws, repo):
    source, target = repo(), repo()
    blobs = [
        source.put_blob(os.urandom(99)),
        source.put_blob(b"{}", "application/vnd.buildkit.cacheconfig.v0"),
    ]
    source.index("cache", blobs)
    ws.run("sync", source, "oci:out")
    ws.run("sync", "oci:out", target)
    assert target.digests() == source.digests()
    assert all(target.call("HEAD", f"blobs/{blob['digest']}").status == 200 for blob in blobs)


@pytest.fixture
def collectable(paper, front):
    """Two old builds for gc to delete, and one to keep."""
    published = paper.published(PLAIN)
    for day in 1, 2, 3:
        published.build(f"{day:016x}", f"2020010{day}T000000Z-1", "aa", promoted=True)
    paper.set(images=[PLAIN], gc={"keep": 1}, registry=front.before(paper.catalog["registry"]))
    return published


def test_gc_deletes_on_quay(paper, front, collectable):
    refused = vendors.quay_scopes(front, lambda path: path == collectable.path)
    paper.run("gc", "--apply")
    assert any("delete" in scopes for scopes in refused) and len(collectable.tags()) == 5


def test_gc_deletes_tags_first_on_googles_registry(paper, front, collectable):
    answered = vendors.google_deletes(front, collectable)
    paper.run("gc", "--apply")
    words = [re.split("[-:]", request.path.rsplit("/")[-1])[0] for request in answered[:5]]
    assert words[0] == "sha256" and words[-1] == "build" and len(collectable.tags()) == 5


def test_gc_says_that_ghcr_deletes_nothing(paper, front, collectable):
    refused = vendors.no_deletes(front)
    assert "use its own clean-up rules" in paper.run("gc", "--apply", status=3).stderr and refused


@pytest.mark.thorough
def test_a_new_image_is_published_on_quay_and_all_goes_on_behind_an_old_list(quick, front):
    published = quick.published(NAME)
    refused = vendors.quay_scopes(front, lambda path: path != published.path or published.tags())
    cache = vendors.CachedLists(front)
    quick.go_through(front, NAME)
    first = quick.one("build", "--push", NAME)
    assert refused and published.digest("latest") == first["digest"]
    assert quick.one("build", "--push", NAME)["reason"] == "up to date"
    quick.component("note", f": {unique()}")
    second = quick.one("build", "--push", NAME)
    assert published.digest("latest") == quick.json("ref", NAME)["digest"] == second["digest"]
    assert quick.json("rollback", NAME)["digest"] == first["digest"]
    assert quick.one("build", "--push", NAME)["held"] == second["build"]
    assert published.digest("latest") == quick.json("ref", NAME)["digest"] == first["digest"]
    assert cache.stale > 6


@pytest.mark.thorough
@pytest.mark.parametrize("has_referrers_api", [True, False])
def test_publishing_costs_few_of_docker_hubs_pulls(quick, front, has_referrers_api):
    quick.go_through(front, NAME)
    if has_referrers_api:
        vendors.referrers_api(front)
    quick.run("build", "--push", NAME)
    ours = [
        r for r in front.seen(f"GET .*{NAME}/manifests/") if "imgctl" in r.headers["User-Agent"]
    ]
    assert len(ours) == (1 if has_referrers_api else 3), [r.path for r in ours]


def test_a_mirror_on_docker_hub_has_flat_names(paper, front):
    """Docker Hub is never reached: its requests end at the proxy that the environment names."""
    owner = unique()

    def as_hub(request):
        request.path = re.sub("^http://[^/]*", "", request.path)
        if not re.match("/v2/[^/]+/[^/]+/(tags|blobs|manifests)/", request.path):
            return Answer(401)
        return request.forward()

    answered = front.on(" http://registry-1.docker.io", as_hub)
    paper.env.update(http_proxy=f"http://{front.host}", no_proxy="")
    paper.write("Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n")
    paper.set(
        images=[{"name": PLAIN, "dockerfile": "Dockerfile"}],
        mirror=f"docker.io/{owner}/bases",
        registries={"docker.io": {"plain_http": True}},
    )
    paper.run("lock")
    paper.run("lock", "--check")
    flat = Repository(paper.catalog["bases"]["debian"]).path.replace("/", "-")
    assert answered and Repository(f"{front.upstream}/{owner}/bases-{flat}").tags()


@pytest.mark.parametrize(
    "quirk, item, status, said",
    [
        (None, "delete", "passed", "can be deleted"),
        (
            lambda front: vendors.missing_repository(front, NAME),
            "repositories",
            "failed",
            f"{NAME}: .*create it first",
        ),
        (vendors.immutable_tags, "tags", "failed", "immutable"),
        (vendors.no_deletes, "delete", "warned", "gc will fail"),
    ],
    ids=["sound", "missing", "immutable", "no delete"],
)
def test_doctor_says_what_the_registry_will_refuse(paper, front, quirk, item, status, said):
    fired = quirk(front) if quirk else [True]
    paper.set(images=[PLAIN, NAME], gpu="off", registry=front.before(paper.catalog["registry"]))
    for _ in range(2):
        checks = paper.json("doctor", status=3 * (status == "failed"))["checks"]
        (found,) = [check for check in checks if check["id"] == item]
        assert found["status"] == status and re.search(said, found["detail"]) and fired
    assert paper.published(PLAIN).tags() == ({"imgctl-doctor"} if status == "warned" else set())


def test_a_missing_repository_stops_a_build_before_it_starts(paper, front, engine):
    refused = vendors.missing_repository(front, PLAIN)
    paper.set(registry=front.before(paper.catalog["registry"]))
    assert "create it first" in paper.run("build", "--push", PLAIN, status=2).stderr
    assert refused and not engine.requests


@pytest.mark.thorough
@pytest.mark.parametrize(
    "text",
    [
        "unexpected status from PUT request to https://r.example/v2/denied/blobs/x: 502 Bad Gateway",
        "error from registry: Rate exceeded",
    ],
)
@pytest.mark.usefixtures("engine_pushes")
def test_a_push_is_tried_again_whatever_the_engines_words(quick, engine, text):
    failed = engine.on("POST .*/push", messages({"errorDetail": {"message": text}}), times=1)
    quick.run("build", "--push", NAME)
    assert failed and quick.published(NAME).digest("latest")


@pytest.mark.thorough
@pytest.mark.usefixtures("engine_pushes")
def test_a_push_whose_login_ran_out_gets_the_helpers_new_one(quick, engine):
    secret = give_helper(quick)

    def push(request):
        login = json.loads(base64.urlsafe_b64decode(request.headers["X-Registry-Auth"]))
        secret.write_text("second")
        if login["password"] == "first":
            return messages({"error": "denied: Your authorization token has expired"})

    refused = engine.on("POST .*/push", push)
    quick.run("build", "--push", NAME)
    assert len(refused) == 1


@pytest.mark.parametrize("root", ["/var/lib/containerd", "/mnt"], ids=["usual", "configured"])
def test_the_disk_guard_watches_containerds_root(ws, later, tmp_path, root):
    """In a mount namespace of its own, where that folder is a small file system."""
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("cannot make a mount namespace here")
    engine = later(Proxy())
    engine.on("/_ping", Answer())
    info = {
        "DockerRootDir": str(tmp_path),
        "DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]],
        "Containerd": {"Address": "/run/containerd/containerd.sock"},
    }
    asked = engine.on("/info", Answer(body=info))
    ws.env["DOCKER_HOST"] = engine.serve_socket(tempfile.mkdtemp())
    ws.set(gpu="off", build={"min_free_disk": "2MB"})
    setting = '#root = "/srv"' if root != "/mnt" else f'root = "{root}"'
    ws.write("etc/containerd/config.toml", f'version = 2\n{setting}\n[plugins.x]\nroot = "/"\n')
    script = (
        "mount -t tmpfs none /var/lib && mkdir /var/lib/containerd && "
        f"mount -t tmpfs -o size=1m none {root} && mount --bind etc /etc && exec {BUILD}/imgctl doctor"
    )
    done = subprocess.run(
        ["unshare", "-m", "sh", "-c", script],
        cwd=ws.path,
        env=ws.env,
        capture_output=True,
        text=True,
    )
    assert asked and done.returncode == 3 and "has less than 2.0" in done.stdout, done
