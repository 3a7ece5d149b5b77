"""What earlier releases stored and printed: keys, a lock file, a job database, and each command's JSON."""

import base64
import json
import re
import shutil
import sqlite3

import pytest
import yaml

from support.golden import GOLDEN, holds, keeps_fields, recorded
from support.oci import Repository
from support.signing import Key, attached, list_tag
from support.stack import REGISTRY, ROOT, unique

NAME = "t-linux-bookworm-note"
CUDA = "ci-linux-jammy-cuda12.4-cudnn9-py3.11-gcc11"
BASES = {
    "cuda:11.2.2-cudnn8-devel-ubuntu18.04": ["NV_CUDNN_VERSION=8.1.1.33"],
    "cuda:12.4.1-cudnn-devel-ubuntu22.04": [
        "NV_CUDNN_VERSION=9.1.0.70-1",
        "NVIDIA_REQUIRE_CUDA=cuda>=12.4",
    ],
    "cuda:12.6.3-cudnn-devel-ubuntu22.04": ["NV_CUDNN_VERSION=9.5.1.17-1"],
    "ubuntu:22.04": [],
    "micromamba:2": [],
}
FILES = {
    "plain/Dockerfile": "ARG BASE_IMAGE\nFROM ${BASE_IMAGE} AS first\nARG WORD TARGETARCH=amd64\n"
    "COPY --link file /\nRUN echo 'cout <<x' $((1<<4)) \\\n  >/a\nFROM first\n",
    "plain/file": "text\n",
    "plain/.dockerignore": "*.log\n",
    "plain/a.log": "left out\n",
    "mounts/Dockerfile": "FROM ubuntu:22.04\nRUN --mount=type=cache,target=/c true\nCOPY --chmod=600 Dockerfile /\n",
    "heredoc/Dockerfile": "FROM ubuntu:22.04\nRUN <<EOF\ntouch /a\nEOF\n",
}


@pytest.fixture
def quick(quick):
    """With the components that the records were made with."""
    quick.component("base", "", check="pass fine", always=True, internal=True, order=10)
    return quick


@pytest.fixture
def frozen(ws):
    """The golden catalog, on made-up bases whose digests never change."""
    place = f"{REGISTRY}/{unique()}"
    for base, env in BASES.items():
        repository, tag = base.split(":")
        Repository(f"{place}/{repository}").image(tag, [base.encode()], env)
    for path, text in FILES.items():
        ws.write(path, text)
    bases = {"cuda": f"{place}/cuda", "ubuntu": f"{place}/ubuntu"}
    ws.set(
        **yaml.safe_load((GOLDEN / "catalog.yaml").read_text()),
        registry=f"{place}/ci",
        bases={**bases, "micromamba": f"{place}/micromamba:2"},
    )
    ws.place = place
    return ws


def anywhere(ws, text):
    """Without what depends on the place, the installed recipes or the checks."""
    text = re.sub(r'"key": "\w{16}"', '"key": "KEY"', text)
    text = re.sub(r'("checks_hash": "|(?:build|test)-ci-[\w-]+-)\w{8}\b', r"\1HASH", text)
    return text.replace(ws.place, "PLACE").replace(str(ws.path), "WORKSPACE")


def test_the_keys_of_own_dockerfiles_stay(frozen):
    """No installed recipe goes into these, so no release has a reason to change them."""
    keys = frozen.by_name("key", "plan", "own-*", "mounts-*", "heredoc-*")
    assert keys == json.loads(recorded("keys.json", lambda: json.dumps(keys, indent=1) + "\n"))


def test_source_hashes_stay_with_a_lock_and_without(frozen):
    """A runner and a builder of different releases find each other by them."""

    def read():
        return frozen.by_name("source_hash", "build", "--push", "--all", "--no-build", status=1)

    sources = {"unlocked": read()}
    lock = (GOLDEN / "catalog.lock.json").read_text().replace("PLACE", frozen.place)
    frozen.write("images/catalog.lock.json", lock)
    sources["locked"] = read()
    old = recorded("sources.json", lambda: json.dumps(sources, indent=1) + "\n")
    assert sources == json.loads(old)


def test_the_lock_is_written_as_it_was_and_an_old_one_is_used_whole(frozen):
    frozen.run("lock")
    lock = frozen.path / "images/catalog.lock.json"
    written, keys = anywhere(frozen, lock.read_text()), frozen.by_name("key", "plan")
    old = recorded("catalog.lock.json", lambda: written)
    holds("catalog.lock", json.loads(written))
    lock.write_text(old.replace("PLACE", frozen.place))
    frozen.run("lock", "--check")
    Repository(f"{frozen.place}/ubuntu").image("22.04")
    assert frozen.by_name("key", "plan") == keys
    assert all(base["locked"] for base in frozen.by_name("base", "plan").values())


@pytest.mark.parametrize(
    "command",
    [
        f"explain {CUDA}",
        f"resolve {CUDA}",
        "render ci-linux-jammy -o out",
        "list",
        "lock",
        "plan ci-* own-*",
        "bump cuda 12.4 12.6 --dry-run",
        "matrix --format github ci-*",
        "bases",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_command_that_needs_no_engine_prints_what_it_did(frozen, command):
    printed = frozen.run("--json", *command.split()).stdout
    # A workflow has gained time limits and a step, which no program that read it could depend on.
    printed = re.sub(r"\\n +- name: Install imgctl.*?vars.IMGCTL_RELEASES }}(\\\")?", "", printed)
    printed = re.sub(r"\\n +timeout-minutes: \d+", "", printed)
    holds(f"commands/{command.split()[0]}", json.loads(anywhere(frozen, printed)))


def fields(ws, verb, *arguments, status=0):
    result = ws.json(verb, *arguments, status=status)
    keeps_fields(verb + "-failed" * (status != 0), result)
    return result


def test_the_commands_that_use_an_engine_keep_their_fields(quick, repo):
    name = f"{unique()}-linux-bookworm-note"
    key = Key(quick.home / "ci")
    quick.set(images=[name], gpu="off", signing_key={"file": "~/ci.pem"})
    quick.commit()
    first = fields(quick, "build", "--push", name)["images"][0]["ref"]
    quick.component("note", f": {unique()}")
    second = quick.one("build", "--push", name)["ref"]
    fields(quick, "ref", name)
    fields(quick, "test", second)
    fields(quick, "verify", second, "--key", key.public)
    fields(quick, "find", "bash")
    fields(quick, "shell", name, "true")
    fields(quick, "inventory", first)
    fields(quick, "diff", first, second)
    fields(quick, "size", second, first)
    fields(quick, "sync", quick.published(name), repo())
    fields(quick, "rollback", name)
    fields(quick, "gc", "--keep=1", "--min-age=0")
    fields(quick, "prune", "--dry-run")
    fields(quick, "doctor")
    quick.component("note", ":", check="fail found file later fix")
    fields(quick, "build", name, status=1)
    (quick.path / "images/catalog.yaml").unlink()
    fields(quick, "init", quick.write("names", NAME))


def two_nights(ws, imgd):
    ws.set(images=[NAME], gpu="off")
    ws.commit()
    daemon = imgd(ws)
    fields(ws, "nightly")
    ws.component("note", f": {unique()}", check="fail found file later fix")
    ws.commit()
    fields(ws, "nightly", status=1)
    return daemon


def test_the_daemons_commands_keep_their_fields(quick, imgd):
    two_nights(quick, imgd)
    for command in ["status", f"why {NAME}", "jobs", "logs 1", "cancel 1", "retry 1 --detach"]:
        fields(quick, *command.split())


def test_a_job_database_opens_whole(quick, imgd):
    path = quick.path / ".imgd/state/jobs.db"

    def dump():
        two_nights(quick, imgd).stop()
        text = "\n".join(sqlite3.connect(path).iterdump()) + "\nPRAGMA user_version = 1;\n"
        for file in path.parent.glob("jobs.db*"):
            file.unlink()
        shutil.rmtree(quick.path / ".git")
        return re.sub(r"/[^\"]*/\.imgd/", "/workspace/.imgd/", text)

    statements = recorded("jobs.sql", dump)
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(statements)
    database.close()
    quick.set(images=[NAME], daemon={"keep_for": "36500d"})
    daemon = imgd(quick)
    holds("stored/jobs", daemon.get("/v1/jobs"))
    holds("stored/job", daemon.get("/v1/jobs/2"))
    holds("stored/why", quick.json("why", NAME))
    assert daemon.wait(daemon.submit("sync", "oci:nowhere", "oci:there"))["id"] == 3


def record_evidence(ws):
    """Of a tiny image, with a key that is then thrown away."""
    key, published = Key(ws.home / "ci"), ws.published(NAME)
    ws.only_checks("environment")
    ws.write("own/status", "Package: hello\nVersion: 1.0\n")
    ws.write("own/Dockerfile", "FROM scratch\nCOPY status /var/lib/dpkg/\n")
    entry = {"name": NAME, "dockerfile": "own/Dockerfile"}
    ws.set(images=[entry], signing_key={"file": "~/ci.pem"})
    digest = ws.one("build", "--push", NAME)["digest"]
    versions = ["latest", *(e["digest"] for e in attached(published, digest)), list_tag(digest)]
    manifests = {v: published.call("GET", f"manifests/{v}").body.decode() for v in versions}
    used = [[m["config"], *m["layers"]] for m in map(published.manifest, versions[:-1])]
    blobs = [published.call("GET", f"blobs/{blob['digest']}").body for blob in sum(used, [])]
    encoded = sorted({base64.b64encode(blob).decode() for blob in blobs})
    stored = {"key": key.public.read_text(), "manifests": manifests, "blobs": encoded}
    return json.dumps(stored, indent=1) + "\n"


def test_evidence_of_format_1_is_read(quick, repo):
    stored = json.loads(recorded("evidence.json", lambda: record_evidence(quick)))
    ws, published = quick, repo(NAME)
    for text in stored["blobs"]:
        published.put_blob(base64.b64decode(text))
    for version, text in stored["manifests"].items():
        kind = {"Content-Type": json.loads(text)["mediaType"]}
        assert published.call("PUT", f"manifests/{version}", text, kind).status == 201
    ws.set(registry=published.name.removesuffix(f"/{NAME}"), images=[NAME])
    result = ws.json("verify", NAME, "--key", ws.write("key.pub", stored["key"]))
    assert (result["verdict"], len(result["statements"])) == ("passed", 3)
    assert ws.one("find", "hello")["version"] == "1.0"


def test_every_command_has_a_record():
    verbs = re.findall(r"^VERB\(\w+, (\w+)", (ROOT / "lib/commands/verbs.def").read_text(), re.M)
    assert len(verbs) > 20
    assert set(verbs) <= {path.stem for path in GOLDEN.glob("*/*.json")}
