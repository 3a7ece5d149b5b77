"""One view of the source: a checkout, a revision and a job's copy give one key, or a refusal."""

import contextlib
import getpass
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import threading
import time

import pytest

from support.cases import repeats, rounds
from support.proxy import Answer, Handler, Proxy
from support.stack import Workspace, free_port, listens, sh, unique, until

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm"
OWN = {"name": NAME, "dockerfile": "ctx/Dockerfile"}
DOCKERFILE = "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nCOPY . /context\n"
LOCAL = ["-c", "protocol.file.allow=always"]


def make_module(folder, files):
    module = Workspace(folder / unique())
    shutil.rmtree(module.path / "images")
    for path, content in files.items():
        module.write(path, content)
    module.commit()
    return module


def add_module(ws, module, path):
    ws.git(*LOCAL, "submodule", "add", "-q", "--force", "--name", unique(), module.path, path)


@pytest.fixture
def with_module(paper, tmp_path):
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.set(images=[OWN])
    paper.commit()
    paper.module = make_module(tmp_path, {"lib.c": "one"})
    add_module(paper, paper.module, "ctx/vendor")
    paper.commit()
    return paper


def key_at(ws, folder, *revision):
    """The key and the checks hash, or None for a refusal."""
    result = ws.json("-C", folder, "build", "--no-build", "--local", NAME, *revision, status=(1, 2))
    image = (result.get("images") or [result])[0]
    return (image["key"], image["checks_hash"]) if image.get("key") else None, image["error"]


ATTRIBUTES = ["*.txt eol=crlf", "* text=auto", "*.bat text eol=crlf", "* text=auto eol=crlf"]
ATTRIBUTES += ["*.bin binary", "sub/** -text", "*.txt export-ignore", "*.bat crlf=input"]
ATTRIBUTES += [
    "[attr]dos text eol=crlf\n*.bin dos",
    "a.txt ident",
    "b.bin filter=lfs",
    "*.txt !eol",
]
ATTRIBUTES += ["*.bat eol=crlf # Windows", '"é x/*" eol=crlf', "!*.txt eol=crlf", "sub/ eol=crlf"]
ATTRIBUTES += [
    "\ufeff* eol=crlf",
    "/a.* eol=crlf\r",
    "sub eol=crlf",
    "sub/*.bin\teol=crlf",
    "deep/** eol=crlf",
]
CONTENTS = [b"", b"one\ntwo\n", b"one\r\ntwo\r\n", b"mixed\r\nends\n", b"\0\n\xff\r\n", b"$Id$\n"]
CONTENTS += [b"lone\rcr\nhere\n", b"no end"]
FOLDERS = ["", "sub/", "sub/deep/", "é x/"]


def scatter(ws, chance, top):
    for _ in range(chance.randint(2, 9)):
        path = (
            top
            + chance.choice(FOLDERS)
            + chance.choice("abc")
            + chance.choice([".txt", ".bat", ".bin"])
        )
        ws.write(path, chance.choice(CONTENTS)).chmod(chance.choice([0o644, 0o755, 0o600]))
    for _ in range(chance.randint(0, 2)):
        lines = "\n".join(chance.sample(ATTRIBUTES, 3))
        ws.write(top + chance.choice(FOLDERS) + ".gitattributes", lines + "\n")
    for number in range(chance.randint(0, 2)):
        target = chance.choice(["a.txt", "sub", "../..", "/etc/hostname", "nowhere", "."])
        (ws.path / top / f"link{number}").symlink_to(target)


def move_behind_link(ws, path, chance):
    """Leaves a link at the path, to where its content now is."""
    real = ws.path / "elsewhere" / unique()
    real.parent.mkdir(exist_ok=True)
    (ws.path / path).rename(real)
    (ws.path / path).symlink_to(os.path.relpath(real, (ws.path / path).resolve().parent))


def make_tree(ws, chance, folder):
    ws.write("ctx/Dockerfile", DOCKERFILE)
    ws.write("check.sh", "true\n")
    ws.write(
        "ctx/.dockerignore", chance.choice(["", "sub\n", "**/*.bin\n", "*\n!sub\n", "vendor\n"])
    )
    ws.write(".gitattributes", chance.choice(["", "ctx/** text eol=crlf\n", "*.sh eol=crlf\n"]))
    ws.write("ctx/.gitignore", chance.choice(["", "*.txt\n"]))
    ws.component("note", "true", check="true")
    ws.set(images=[{**OWN, "with": ["note"], "checks": [{"id": "mine", "script": "check.sh"}]}])
    scatter(ws, chance, "ctx/")
    for path in [
        "ctx/.dockerignore",
        "ctx/Dockerfile",
        "check.sh",
        chance.choice(["images/components/note/check.sh", "images/components/note"]),
    ]:
        if chance.random() < 0.3:
            move_behind_link(ws, path, chance)
    context = "ctx"
    if chance.random() < 0.3:
        (ws.path / "ctx").rename(ws.path / (context := "real"))
        (ws.path / "ctx").symlink_to("real")
    ws.commit()
    ws.git("add", "--force", ".")
    if chance.random() < 0.6:
        module = make_module(folder, {"readme": "x"})
        scatter(module, chance, "")
        if chance.random() < 0.4:
            add_module(module, make_module(folder, {"inner.txt": "a\nb\n"}), "inner")
        module.commit()
        add_module(ws, module, f"{context}/vendor")
    ws.git("commit", "-q", "--allow-empty", "-m", "All")


@pytest.mark.parametrize(
    "seeds", [range(5), *repeats(range(5, 40)), *rounds(range(40, 160))], ids=str
)
def test_a_revision_has_the_key_of_its_checkout_or_is_refused(paper, tmp_path, seeds):
    equal = 0
    for seed in seeds:
        chance, folder = random.Random(seed), tmp_path / str(seed)
        origin = Workspace(folder, **paper.catalog)
        make_tree(origin, chance, folder)
        clone = folder / "clone"
        origin.git(*LOCAL, "clone", "-q", "--recurse-submodules", ".", clone)
        expected, said = key_at(paper, clone)
        assert expected, (seed, said)
        # What is checked out when the revision is read must not matter.
        if seed % 2:
            sh("git", "submodule", "deinit", "-q", "-f", "--all", cwd=clone)
        (clone / ".gitattributes").write_text("* text eol=crlf ident\n")
        sh("git", "add", ".gitattributes", cwd=clone)
        got, said = key_at(paper, clone, "--rev", "HEAD")
        assert got == expected or (got is None and "has the git attribute" in said), (seed, said)
        equal += got == expected
    assert equal > len(seeds) * 0.6


@pytest.mark.parametrize(
    "seeds", [range(2), *repeats(range(2, 12)), *rounds(range(12, 30))], ids=str
)
def test_a_jobs_copy_has_the_key_of_its_workspace(paper, tmp_path, imgd, seeds):
    for seed in seeds:
        ws = Workspace(tmp_path / str(seed), **paper.catalog)
        make_tree(ws, random.Random(seed), tmp_path)
        daemon = imgd(ws)
        (image,) = daemon.wait(daemon.submit("build", NAME, no_build=True))["result"]["images"]
        daemon.stop()
        assert (image["key"], image.get("checks_hash")) == key_at(ws, ws.path)[0], (seed, image)


@pytest.mark.parametrize("inherited", ["dockerfile", *repeats("context")])
def test_a_revision_and_a_copy_hold_what_an_entry_inherits(paper, imgd, inherited):
    entry = {"name": NAME, "dockerfile": "docker/Dockerfile", "context": "app"}
    paper.write("docker/Dockerfile", DOCKERFILE)
    paper.write("app/file", "text")
    paper.set(defaults={inherited: entry.pop(inherited)}, images=[entry])
    paper.commit()
    key, daemon = paper.one("plan")["key"], imgd(paper)
    (image,) = daemon.wait(daemon.submit("build", NAME, no_build=True))["result"]["images"]
    assert image["key"] == key, image
    assert paper.one("plan", "--rev", "HEAD")["key"] == key


@pytest.mark.parametrize("fetched", [True, *repeats(False)])
def test_gc_keeps_the_build_of_a_branch_with_a_submodule(with_module, fetched):
    ws, published = with_module, with_module.published(NAME)
    plan = ws.one("plan")
    needed = published.build(plan["key"], "20200101T000000Z-1", plan["checks_hash"])
    old = published.build("0" * 16, "20200102T000000Z-1")
    published.build("1" * 16, "20200103T000000Z-1")
    ws.git("branch", "release")
    ws.git("rm", "-qf", "ctx/vendor")
    ws.set(gc={"keep": 1, "branches": ["release"]})
    ws.commit()
    if not fetched:
        shutil.rmtree(ws.path / ".git/modules")
    kept = {build["digest"]: build["kept"] for build in ws.json("gc", "--apply")["builds"]}
    assert published.digest(needed) and bool(published.digest(old)) != fetched
    assert ("used by the branch release" if fetched else "ctx/vendor has not been fetched") in kept[
        needed
    ]


@pytest.mark.thorough
def test_a_night_fetches_the_submodules_that_it_builds_from(with_module, tmp_path):
    ws = with_module
    add_module(ws, unneeded := make_module(tmp_path, {"x": "x"}), "third_party/large")
    shutil.rmtree(unneeded.path)
    url = ws.git("config", "-f", ".gitmodules", "--name-only", "--get-regexp", "url").split()[0]
    ws.git("config", "-f", ".gitmodules", url, os.path.relpath(ws.module.path, ws.path))
    ws.set(nightly={"git": {"url": str(ws.path)}})
    ws.env["DOCKER_HOST"] = f"unix://{tmp_path}/none"

    def same_key():
        ws.commit()
        return ws.one("nightly", status=3)["key"] == ws.one("plan")["key"]

    assert same_key()
    ws.write("ctx/.gitattributes", "Dockerfile eol=crlf\n")
    ws.write("ctx/Dockerfile", DOCKERFILE.replace("\n", "\r\n"))
    assert same_key()
    ws.module.write("lib.c", "two")
    ws.module.commit()
    ws.git(*LOCAL, "-C", "ctx/vendor", "pull", "-q")
    assert same_key()
    ws.git("rm", "-qf", "ctx/vendor")
    assert same_key()


def test_a_checkout_that_lacks_a_submodule_is_warned_of(with_module):
    with_module.git("submodule", "deinit", "-q", "-f", "--all")
    said = with_module.run("build", "--no-build", NAME, status=1).stderr
    assert "ctx/vendor is not checked out" in said


@pytest.mark.thorough
def test_a_copy_in_the_making_is_not_tidied_away(paper, imgd, front):
    """The copy is made to look an hour old, while one job after another ends."""
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.set(images=[OWN], daemon={"syncs": 1})
    daemon, copies = imgd(paper), paper.path / ".imgd/state/snapshots"
    front.hold("")
    others = [daemon.submit("sync", f"{front.host}/a{n}", "oci:out") for n in range(40)]
    for number in range(3000):
        paper.write(f"ctx/{number % 50}/{number}", str(number))
    accepted, ended = [], 0
    submit = threading.Thread(
        target=lambda: accepted.append(daemon.submit("build", NAME, no_build=True))
    )
    submit.start()
    (partial,) = until(lambda: list(copies.glob("*.*")))
    until(lambda: list(partial.glob("**/ctx/1")))
    while others and not accepted:
        with contextlib.suppress(FileNotFoundError):
            os.utime(partial, (time.time() - 3600,) * 2)
            ended += 1
        daemon.call("POST", f"/v1/jobs/{others.pop(0)}/cancel")
        time.sleep(0.01)
    submit.join()
    (image,) = daemon.wait(accepted[0])["result"]["images"]
    assert ended and image["key"] == paper.one("plan")["key"]


def test_a_damaged_copy_is_not_built(paper, imgd):
    lost = paper.write("ctx/lost", "x")
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.set(images=[OWN])
    imgd(paper)
    (copy,) = (paper.path / ".imgd/state/snapshots").glob(f"**/{lost.name}")
    copy.unlink()
    assert "has been damaged" in paper.run("build", "--no-build", NAME, status=3).stderr
    assert paper.one("build", "--no-build", NAME, status=1)["key"] == paper.one("plan")["key"]


def test_a_waiting_job_whose_copy_has_format_1_gets_it_migrated(paper, imgd, front):
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.set(images=[OWN], bases={"debian": front.before(paper.catalog["bases"]["debian"])})
    key, go = paper.one("plan")["key"], front.hold("")
    daemon, state = imgd(paper), paper.path / ".imgd/state"
    job = daemon.submit("build", NAME, no_build=True)
    daemon.kill()
    shutil.copytree(paper.path, state / "snapshots" / ("a" * 32), ignore=lambda *_: [".imgd"])
    with sqlite3.connect(state / "jobs.db") as database:
        database.execute("UPDATE jobs SET snapshot = ?", ["a" * 32])
    paper.write("ctx/later", "x")
    (state / "last-good").write_text("a" * 32)
    paper.write("images/catalog.yaml", "broken: [")
    daemon.start()
    assert not (state / "snapshots" / ("a" * 32)).exists()
    go.set()
    assert daemon.wait(job)["result"]["images"][0]["key"] == key


def test_a_file_that_changes_and_changes_back_while_it_is_sent_stops_the_build(paper, later):
    """The engine is a socket that reads slowly, since a proxy would swallow the whole context."""
    data = paper.write("ctx/data", bytes(8 << 20))
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.set(images=[OWN], build={"min_free_disk": 0})
    engine = later(Proxy())
    engine.on("/_ping|/info|/json", Answer(body={"Id": "x"}))
    changed = []

    def change(text):
        with data.open("r+b") as file:
            file.seek(4 << 20)
            file.write(text)
        changed.append(text)

    class Slow(Handler):
        def read_body(self):
            if "/build" not in self.path:
                return super().read_body()
            change(b"x")
            self.rfile.read(6 << 20)
            change(b"\0")
            return self.rfile.read(3 << 20)

    paper.env["DOCKER_HOST"] = engine.serve_socket(tempfile.mkdtemp(), Slow)
    said = paper.finish(paper.start("build", NAME, preexec_fn=lambda: signal.alarm(60)), 2).stderr
    assert len(changed) == 2 and "ctx/data has changed" in said


def test_what_a_killed_process_left_is_swept_and_what_a_live_one_has_is_not(paper, front, tmp_path):
    paper.set(images=[NAME], bases={"debian": front.before(paper.catalog["bases"]["debian"])})
    paper.commit()
    (scratch := tmp_path / "tmp").mkdir()
    paper.env["TMPDIR"] = str(scratch)
    go = front.hold("", times=2)
    live, killed = (paper.start("render", NAME, "--rev=HEAD", "-o", tmp_path / n) for n in "ab")
    until(lambda: len(front.requests) == 2)
    killed.kill()
    killed.communicate()
    paper.run("plan", "--since=HEAD", status=(0, 2))
    assert len(list(scratch.iterdir())) == 1
    go.set()
    paper.finish(live, (0, 2))
    assert not list(scratch.iterdir())


def test_render_replaces_only_what_it_wrote(paper):
    paper.write("docker/Dockerfile", DOCKERFILE)
    paper.write("docker/README.md", "the image's")
    paper.write("docker/old/file", "old")
    readme = paper.write("README.md", "mine")
    paper.set(images=[{"name": NAME, "dockerfile": "docker/Dockerfile"}])
    assert (
        "README.md is not one that imgctl wrote"
        in paper.run("render", NAME, "-o.", status=2).stderr
    )
    assert readme.read_text() == "mine" and not (paper.path / "Dockerfile").exists()

    # A file that happens to be the same stays the user's.
    readme.write_text("the image's")
    paper.run("render", NAME, "-o.")
    (paper.path / "docker/README.md").unlink()
    (paper.path / "docker/old/file").unlink()
    paper.write("docker/new", "one")
    paper.run("render", NAME, "-o.")
    assert readme.exists() and not (paper.path / "old/file").exists()
    paper.write("docker/new", "two")
    paper.run("render", NAME, "-o.")
    assert (paper.path / "new").read_text() == "two"
    paper.write("new", "edited")
    paper.run("render", NAME, "-o.", status=2)

    (paper.path / "out").mkdir()
    (paper.path / "out/old").symlink_to("../images")
    paper.run("render", NAME, "-oout", status=2)


def test_render_may_write_inside_the_context_again_and_again(paper):
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.write("ctx/deep/file", "x")
    (paper.path / "ctx/empty").mkdir()
    paper.set(images=[OWN])
    assert len({paper.json("render", NAME, "-octx/out")["key"] for _ in range(3)}) == 1
    paper.set(images=[{"name": NAME, "dockerfile": "ctx/out/Dockerfile"}])
    assert "is built from" in paper.run("render", NAME, "-octx/out", status=2).stderr


def test_lines_may_end_in_cr_alone(paper):
    paper.set(images=[OWN])
    rendered = []
    for end in "\n", "\r":
        paper.write("ctx/Dockerfile", DOCKERFILE.replace("\n", end))
        paper.write("ctx/.dockerignore", end.join([".dockerignore", "Dockerfile", ""]))
        paper.run("render", NAME, "-oout")
        rendered.append((paper.path / "out/Dockerfile").read_bytes())
    assert rendered[0] == rendered[1] and b"@sha256:" in rendered[1]


def test_links_in_recipes_that_lead_in_a_circle_are_refused(paper):
    paper.component("note", "true")
    for name in "ab":
        (paper.path / "images/components/note" / name).symlink_to(".")
    assert "leads back to a folder" in paper.run("list", status=2).stderr
    paper.commit()
    assert "have no end" in paper.run("ref", NAME, "--rev=HEAD", status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_repository_may_belong_to_another_user(paper):
    paper.write("ctx/Dockerfile", DOCKERFILE)
    paper.set(images=[OWN], gc={"branches": ["main"]})
    commit = paper.commit()
    sh("chown", "-R", "54321", paper.path)
    paper.run("gc")
    assert paper.json("plan", "--since=HEAD")["images"] == []
    paper.run("render", NAME, "--rev=main", "-oout")
    assert f'revision="{commit}"' in (paper.path / "out/Dockerfile").read_text()


@pytest.mark.thorough
def test_why_finds_a_commit_to_a_file_behind_a_link(quick):
    name, script = f"{NAME}-note", quick.write("scripts/install.sh", f": {unique()}\n")
    (link := quick.path / "images/components/note/install.sh").unlink()
    link.symlink_to("../../../scripts/install.sh")
    quick.set(images=[name])
    quick.commit()
    quick.run("nightly")
    script.write_text("false\n")
    quick.commit("Break the script")
    quick.run("nightly", status=1)
    assert "Break the script" in quick.run("why", name).stdout


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("sshd"), reason="needs openssh-server")
def test_an_rsa_key_that_the_server_refuses_gets_a_hint(ws, tmp_path):
    """OpenSSH refuses SHA-1 signatures, as GitHub does."""
    ws.commit()
    port, agent = free_port(), tempfile.mkdtemp() + "/agent"
    for name, kind in ("host", "ecdsa"), ("rsa", "rsa"), ("ed25519", "ed25519"):
        sh("ssh-keygen", "-qt", kind, "-N", "", "-f", tmp_path / name)
    (tmp_path / "keys").write_text(
        "".join((tmp_path / f"{n}.pub").read_text() for n in ("rsa", "ed25519"))
    )
    (ws.home / ".ssh").mkdir()
    (ws.home / ".ssh/known_hosts").write_text(
        f"[127.0.0.1]:{port} " + (tmp_path / "host.pub").read_text()
    )
    os.makedirs("/run/sshd", exist_ok=True)
    options = [
        f"ListenAddress=127.0.0.1:{port}",
        "StrictModes=no",
        "PidFile=none",
        f"AuthorizedKeysFile={tmp_path}/keys",
    ]
    server = [
        shutil.which("sshd"),
        "-D",
        "-f/dev/null",
        f"-h{tmp_path}/host",
        *(f"-o{o}" for o in options),
    ]
    running = [
        subprocess.Popen(server),
        subprocess.Popen(["ssh-agent", "-Da", agent], stdout=subprocess.DEVNULL),
    ]
    try:
        until(lambda: listens(port) and os.path.exists(agent))
        ws.env["SSH_AUTH_SOCK"] = agent
        ws.git("clone", "-q", "--bare", ".", tmp_path / "remote")
        ws.set(
            nightly={"git": {"url": f"ssh://{getpass.getuser()}@127.0.0.1:{port}{tmp_path}/remote"}}
        )
        sh("ssh-add", tmp_path / "rsa", env=ws.env)
        night = ws.run("nightly", status=(0, 3))
        if night.returncode == 0:
            pytest.skip("this libssh2 signs with SHA-2")
        assert "Ed25519 or ECDSA" in night.stderr
        sh("ssh-add", tmp_path / "ed25519", env=ws.env)
        ws.run("nightly")
    finally:
        for process in running:
            process.terminate()
            process.wait()
