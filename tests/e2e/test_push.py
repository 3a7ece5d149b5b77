"""The push that goes past the engine: what it sends, and what is left when it is cut off."""

import collections
import json
import re
import threading
from urllib.parse import unquote

import pytest

from support.cases import repeats, rounds
from support.oci import MANIFEST, Repository
from support.proxy import Answer, Proxy
from support.stack import REGISTRY, docker, inside, sh, unique

NAME = "t-linux-bookworm-note"
THREE_LAYERS = "for n in 1 2 3; do { echo $n %s; seq 1300000; } >/opt/$n; done; touch -d @9 /opt/?"


def layers(repository, tag="latest"):
    return [layer["digest"] for layer in repository.manifest(tag)["layers"]]


def uploaded(front):
    """How often each blob's upload was closed."""
    closed = front.seen("PUT .*/blobs/uploads/")
    return collections.Counter(re.search("digest=(.*)", unquote(r.path))[1] for r in closed)


def is_ours(request):
    return request.headers["User-Agent"].startswith("imgctl")


def test_a_shared_blob_goes_up_once_and_the_base_is_copied_as_it_is(quick, front, engine):
    quick.component("note", THREE_LAYERS % unique())
    names, direct = [f"{each}-linux-bookworm-note" for each in "abcd"], quick.catalog["registry"]
    quick.set(registry=front.before(direct))
    quick.run("build", "--push", *names[:3])
    quick.run("build", "--push", names[3])

    base = layers(Repository(quick.catalog["bases"]["debian"]), "12")
    stacks = [layers(Repository(f"{direct}/{name}")) for name in names]
    assert stacks == [stacks[0]] * 4 and stacks[0][: len(base)] == base
    assert len(stacks[0]) == len(base) + 5 and {uploaded(front)[layer] for layer in stacks[0]} == {
        1
    }
    assert not engine.seen("/push|/get")
    loads = sorted(len(request.body) for request in engine.seen("/images/load"))
    assert loads[1] < 100_000 and loads[-1] < 30_000_000


@pytest.mark.parametrize(
    "compression, builder",
    [
        ("gzip", "auto"),
        pytest.param("gzip", "classic", marks=pytest.mark.thorough),
        pytest.param("zstd", "auto", marks=[pytest.mark.containerd_store, pytest.mark.thorough]),
    ],
)
def test_an_own_dockerfile_keeps_its_layers(quick, small_base, tmp_path, compression, builder):
    lines = [f"FROM {small_base}", f"RUN echo {unique()} >/a", "RUN rm /a", "RUN true", "RUN true"]
    quick.write("own/Dockerfile", "\n".join(lines))
    quick.set(
        compression=compression,
        build={**quick.catalog["build"], "builder": builder},
        images=[{"name": "t-linux-bookworm", "dockerfile": "own/Dockerfile"}],
    )
    done = quick.run("--json", "build", "--push", "--all")
    (built,) = json.loads(done.stdout)["images"]
    assert "the engine pushes" not in done.stderr
    config = json.loads(sh("crane", "config", built["ref"]))
    local = json.loads(docker("inspect", "--format={{json .RootFS.Layers}}", built["id"]))
    assert config["rootfs"]["diff_ids"] == local
    manifest = quick.published("t-linux-bookworm").manifest("latest")
    assert manifest["layers"][-1]["mediaType"].endswith(compression)
    sh("skopeo", "copy", "--src-tls-verify=false", f"docker://{built['ref']}", f"oci:{tmp_path}/o")
    docker("rmi", "-f", built["id"])
    assert inside(built["ref"], "ls /a 2>/dev/null; echo pulled") == "pulled"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "store", ["classic", pytest.param("containerd", marks=pytest.mark.containerd_store)]
)
def test_a_little_on_a_large_parent_has_the_parents_blobs(quick, engine, store):
    quick.only_checks("environment")
    quick.write(
        "own/Dockerfile", f"ARG BASE_IMAGE\nFROM ${{BASE_IMAGE}}\nRUN echo {unique()} >/tmp/a\n"
    )
    parent = {"name": f"p{NAME}", "run": ["head -c 1100M /dev/zero >/large"]}
    child = {"name": NAME, "from": parent["name"], "dockerfile": "own/Dockerfile"}
    quick.set(images=[parent, child])
    quick.run("build", "--push", "--all")
    assert layers(quick.published(NAME))[:-1] == layers(quick.published(parent["name"]))
    assert not engine.seen("/push")


@pytest.mark.containerd_store
def test_zstd_is_for_the_new_layers_only(quick):
    quick.component("note", THREE_LAYERS % unique())
    first = quick.one("build", "--push", NAME)
    quick.set(compression="zstd")
    second = quick.one("build", "--push", "--rebuild", NAME)
    manifest = quick.published(NAME).manifest("latest")
    kinds = [layer["mediaType"].split("+")[1] for layer in manifest["layers"]]
    assert manifest["mediaType"] == MANIFEST and kinds == ["gzip"] * 2 + ["zstd"] * 5
    assert second["compressed"] < first["compressed"] and second["to_pull"] == 0
    docker("rmi", "-f", first["id"], second["id"])
    assert inside(second["ref"], "tail -n1 /opt/3") == "1300000"


@pytest.mark.thorough
@pytest.mark.oldest_engine_too
def test_an_engine_that_cannot_pull_zstd_is_told_so(quick):
    if not docker("version", "--format={{.Server.Version}}").startswith("20."):
        pytest.skip("this engine reads zstd")
    quick.set(compression="zstd")
    docker("rmi", "-f", quick.one("build", "--push", NAME)["id"])
    quick.set(defaults={"checks": [{"id": "new", "run": "true"}]})
    failed = quick.one("build", "--push", NAME, status=(1, 3))
    assert "needs Docker 23" in failed["error"] and failed["verdict"] is None


@pytest.mark.thorough
def test_a_published_blob_is_found_again_by_its_diff_id(quick):
    first, published = quick.one("build", "--push", NAME), quick.published(NAME)
    manifest = published.manifest("latest")
    ours = published.call("GET", f"blobs/{manifest['layers'][-1]['digest']}").body
    another_compressors = ours[:9] + b"\3" + ours[10:]
    manifest["layers"][-1] = published.put_blob(
        another_compressors, manifest["layers"][-1]["mediaType"]
    )
    for tag in published.tags():
        published.put(tag, manifest)
    second = quick.one("build", "--push", "--rebuild", NAME)
    assert second["build"] != first["build"]
    assert layers(published)[-1] == manifest["layers"][-1]["digest"]


@pytest.mark.parametrize(
    "store",
    [
        pytest.param("classic", marks=pytest.mark.thorough),
        pytest.param("containerd", marks=pytest.mark.containerd_store),
    ],
)
def test_the_engine_pushes_where_only_it_may_upload(quick, front, store):
    published = quick.published(NAME)
    quick.go_through(front, NAME)
    front.on("/blobs/uploads/.", lambda request: Answer(403) if is_ours(request) else None)
    done = quick.run("--json", "build", "--push", NAME)
    (built,) = json.loads(done.stdout)["images"]
    assert "the engine pushes" in done.stderr and published.digest("latest") == built["digest"]
    manifest = published.manifest("latest")
    assert built["id"] in (built["digest"], manifest["config"]["digest"])
    assert all(layer["mediaType"].endswith("gzip") for layer in manifest["layers"])


@pytest.mark.parametrize(
    "store",
    [
        pytest.param("classic", marks=pytest.mark.thorough),
        pytest.param("containerd", marks=pytest.mark.containerd_store),
    ],
)
def test_a_base_that_only_the_engine_can_reach_gives_the_same_layout(quick, later, store):
    hub = later(Proxy(REGISTRY))
    quick.set(bases={"debian": hub.before(quick.catalog["bases"]["debian"])}, images=[NAME])
    quick.run("lock")
    hub.on("", lambda request: Answer(503) if is_ours(request) else None)
    built = quick.one("build", "--push", NAME)
    assert built["verdict"] == "passed" and quick.published(NAME).can_pull("latest")
    last = quick.json("size", NAME, "--brief")["layers"][-1]
    assert last["created_by"] == "accounts"


def kill_at(ws, front, count):
    """Kills a run once the registry has taken that many writes. Gives whether it got so far."""
    lock, left, killed = threading.Lock(), [count], threading.Event()

    def take(request):
        with lock:
            if killed.is_set():
                return Answer(503)
            answer = request.forward()
            answer.whole()
            left[0] -= 1
            if left[0] == 0:
                process.kill()
                process.wait()
                killed.set()
            return answer

    front.on("^(POST|PATCH|PUT) ", take)
    process = ws.start("build", "--push", NAME)
    ws.finish(process, status=(0, -9))
    with lock:
        front.requests.clear()
        front.hooks.clear()
    return killed.is_set()


def resume(ws, front, published):
    def note_if_there(request):
        digest = re.search("digest=(.*)", unquote(request.path))[1]
        if published.call("HEAD", f"blobs/{digest}").status == 200:
            sent_again.append(digest)

    sent_again = []
    front.on("PUT .*/blobs/uploads/", note_if_there)
    ws.run("build", "--push", NAME)
    front.hooks.clear()
    assert published.can_pull("latest") and not set(sent_again) & set(layers(published))


def survives_a_kill(ws, front, count):
    """Kills a push after that many writes, and finishes it. Gives whether it got so far."""
    published = Repository(f"{REGISTRY}/{unique()}/{NAME}")
    ws.set(registry=published.name.removesuffix(f"/{NAME}"))
    ws.go_through(front, NAME)
    if not kill_at(ws, front, count):
        return False
    assert all(published.can_pull(tag) for tag in published.tags())
    # It goes on as on another machine, with nothing but the registry to go by.
    ws.env["XDG_CACHE_HOME"] = str(ws.home / unique())
    resume(ws, front, published)
    return True


def test_a_killed_push_tags_nothing_incomplete_and_resends_nothing(quick, front):
    assert survives_a_kill(quick, front, 5)


@pytest.mark.parametrize("step", [*repeats(12), *rounds(1)])
def test_a_push_of_large_layers_may_be_killed_at_any_write(quick, front, step):
    kills, count = 0, step
    while True:
        quick.component("note", THREE_LAYERS % unique())
        if not survives_a_kill(quick, front, count):
            break
        kills, count = kills + 1, count + step
    assert kills >= 18 // step
