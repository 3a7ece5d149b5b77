"""build, on a real engine and registry."""

import json
import os
import pty
import re
import signal

import pytest

from support.cases import repeats
from support.oci import Repository
from support.proxy import Answer, Proxy
from support.servers import Server, sha256
from support.stack import (
    BUILD_SETTINGS,
    REGISTRY,
    ROOT,
    containers,
    derive,
    docker,
    inside,
    on_podman,
    unique,
    until,
)

NAME = "t-linux-bookworm-note"


def test_a_cuda_image_is_built_verified_pushed_and_usable(ws, cuda_bases):
    name = "pytorch-linux-bookworm-cuda13.0-cudnn9-py3.11-gcc12"
    ws.set(
        registry=f"{REGISTRY}/{unique()}", bases=cuda_bases, build={"network": "host"}, gpu="off"
    )
    commit = ws.commit()
    image = ws.one("build", "--push", name)
    assert image["verdict"] == "passed-without-gpu"
    assert {c["status"] for c in image["checks"]} == {"passed", "skipped"}
    assert ws.run("ref", name).stdout.strip() == image["ref"]
    docker("pull", "-q", image["ref"])
    config = json.loads(docker("inspect", image["ref"]))[0]["Config"]
    assert config["Labels"]["org.opencontainers.image.revision"] == commit
    assert config["Labels"]["org.opencontainers.image.base.digest"] == image["base"]["digest"]
    script = """cd; printf '#include <cudnn.h>\\nint main() { return cudnnGetVersion() < 90000; }' >a.cu
        nvcc a.cu -lcudnn && ./a.out && echo $BUILD_ENVIRONMENT $CUDA_HOME $($CXX -dumpversion) $(id -un) && ! ls /opt/imgctl/ca.crt"""
    banner, _, said = docker(
        "run", "--rm", "--network=none", image["ref"], "sh", "-c", script
    ).rpartition("\n")
    assert "CUDA" in banner and said == f"{name} /usr/local/cuda 12 jenkins"
    found = {check["id"]: check["status"] for check in image["checks"]}
    assert (found["login-shell"], found["bare-uid"]) == ("passed", "passed")
    logged_in = inside(image["ref"], "env -i bash -lc 'command -v nvcc python; echo $CXX'")
    assert logged_in.split() == [
        "/usr/local/cuda/bin/nvcc",
        "/opt/conda/bin/python",
        "/opt/gcc-12/bin/g++",
    ]


@pytest.mark.thorough
def test_a_conda_part_builds_on_a_base_that_trusts_nobody_and_belongs_to_the_user(
    quick, small_base
):
    assert inside(small_base, "ls /etc/ssl/certs 2>/dev/null || true") == ""
    recipe = (ROOT / "images/components/user/install.sh").read_text()
    quick.write("images/components/user/install.sh", recipe.replace("1014", "2000"))
    quick.set(
        build={"network": "host"},
        images=[{"name": "t-linux-bookworm-py3.12", "path": ["/workspace/bin"]}],
    )
    image = quick.one("build", "--all")
    said = inside(image["id"], "id -u; stat -c %u /opt/conda/lib; echo $PATH")
    assert said.startswith("2000\n2000\n/workspace/bin:/opt/conda/bin:")


@pytest.mark.parametrize("builder", ["auto", pytest.param("classic", marks=pytest.mark.thorough)])
@pytest.mark.oldest_engine_too
def test_a_second_run_builds_nothing(quick, engine, builder):
    quick.set(build={**BUILD_SETTINGS, "builder": builder})
    image = quick.one("build", "--push", NAME)
    before = quick.published(NAME).digests()
    tags = {t: d for t, d in before.items() if not t.startswith(image["digest"].replace(":", "-"))}
    assert (image["verdict"], set(tags.values())) == ("passed", {image["digest"]})
    build = rf"{image['key']}-\d{{8}}T\d{{6}}Z-\d+"
    assert re.fullmatch(
        rf"{image['key']} build-{build} for-{image['key']}-\w{{8}}-{image['source_hash']}-\w{{6}}-1 "
        rf"latest pass-{build}-\w{{8}} promo-{build}-\w{{8}}",
        " ".join(sorted(tags, key=lambda t: (t != image["key"], t))),
    )
    engine.requests.clear()
    again = quick.one("build", "--push", NAME)
    assert (again["action"], again["verdict"], again["digest"]) == (
        "none",
        "passed",
        image["digest"],
    )
    assert not engine.requests and quick.published(NAME).digests() == before


@pytest.mark.parametrize("builder", ["auto", *repeats("classic")])
def test_a_failing_step_is_shown_and_moves_no_tag(quick, builder):
    quick.set(build={**BUILD_SETTINGS, "builder": builder})
    quick.component("note", "seq 100; echo the kettle is empty >&2\nsh -c 'exit 7'")
    done = quick.run("build", "--push", NAME, status=1)
    assert (
        "step 'install note' failed: exit code 7" in done.stderr
        and "the kettle is empty" in done.stderr
        and "install.sh, line 2: sh -c 'exit 7'" in done.stderr
    )
    with open(re.search("the whole log: (.*)", done.stderr)[1]) as log:
        assert "\n1\n2\n" in log.read() and "\n  1\n" not in done.stderr
    assert not quick.published(NAME).tags()


@pytest.mark.parametrize("status", repeats(65, 69))
def test_a_script_that_ends_or_talks_like_an_installer_is_only_a_failed_step(quick, status):
    words = "A package server cannot be reached, refuses the login, or lacks a file."
    script = f"echo; echo '{words}'; exit {status}"
    quick.component("note", script)
    quick.component("fetcher", f"{script}; apt_install never")
    ran = {"name": "r-linux-bookworm", "run": [script]}
    quick.set(images=[NAME, {"name": "f-linux-bookworm", "with": ["fetcher"]}, ran])
    failures = quick.json("build", "--all", status=1)["failures"]
    assert [failure["fault"] for failure in failures] == ["image"] * 3
    assert all(f"exit code {status}" in failure["detail"] for failure in failures)


def test_a_wrong_python_fails_and_moves_no_tag(quick):
    quick.write(
        "images/components/python/install.sh",
        """mkdir -p "$PREFIX/bin"
        printf '#!/bin/sh\\necho 3.9.1\\n' >"$PREFIX/bin/python"; chmod +x "$PREFIX/bin/python" """,
    )
    image = quick.one("build", "--push", "t-linux-bookworm-py3.8", status=1)
    assert (image["verdict"], image["digest"]) == ("failed", None)
    assert "Python is 3.9.1, but the name asks for 3.8" in image["error"]
    assert not quick.published("t-linux-bookworm-py3.8").tags()


@pytest.mark.thorough
def test_a_cudnn_header_that_disagrees_fails_and_moves_no_tag(quick, cuda_bases):
    name = "t-linux-bookworm-cuda13.0-cudnn9-note"
    quick.set(bases=cuda_bases)
    quick.only_checks("smoke", "cudnn")
    quick.component(
        "note",
        "mkdir /etc/sudoers.d; sed -i 's/define CUDNN_PATCHLEVEL .*/define CUDNN_PATCHLEVEL 77/' /usr/include/cudnn_version.h",
        order=15,
    )
    image = quick.one("build", "--push", name, status=1)
    assert {c["id"] for c in image["checks"] if c["status"] == "failed"} == {"smoke", "cudnn"}
    assert re.search(
        r"header says 9\.\d+\.77, but the library is .*cudnn_version.h", image["error"]
    )
    assert not quick.published(name).tags()


@pytest.mark.thorough
def test_a_refused_push_is_status_3_and_moves_no_tag(quick, front):
    front.on(
        "PUT .*/manifests/",
        Answer(403, {"errors": [{"code": "DENIED", "message": "the repository is full"}]}),
    )
    published = quick.published(NAME)
    quick.set(registry=quick.catalog["registry"].replace(REGISTRY, front.host))
    error = quick.one("build", "--push", NAME, status=3)["error"]
    # With the containerd store, the engine passes on only the registry's status.
    assert ("403 Forbidden" if "containerd.snapshotter" in docker("info") else "is full") in error
    assert not published.tags() and len(front.seen("PUT .*/manifests/")) <= 2


def test_a_push_uses_the_login_and_shows_it_nowhere(quick, registry):
    secret = "pa?ss>wo~rd???>>>"  # In base64 it has both '+' and '/'.
    private = registry(login=("robot", secret))
    quick.set(registry=f"{private.host}/ci")
    assert "docker login" in quick.one("build", "--push", NAME, status=3)["error"]
    quick.login(
        {"auths": {f"https://{private.host}/v1/": {"username": "robot", "password": secret}}}
    )
    quick.env["https_proxy"] = f"http://robot:{unique('proxy')}@127.0.0.1:9"
    done = quick.run("build", "--push", "-v", "--json", NAME)
    image = json.loads(done.stdout)["images"][0]
    with open(image["log"]) as log:
        said = (
            done.stdout
            + done.stderr
            + log.read()
            + docker("history", "--no-trunc", image["id"])
            + docker("inspect", image["id"])
        )
    assert secret not in said and quick.env["https_proxy"] not in said


@pytest.mark.alone
@pytest.mark.parametrize(
    "builder, during", [("auto", "build"), *repeats(("classic", "build"), ("auto", "check"))]
)
def test_ctrl_c_leaves_no_container(quick, builder, during):
    quick.set(build={**BUILD_SETTINGS, "builder": builder})
    marker = unique("slow")
    hang = f"echo {marker}; sleep 3000"
    quick.component("note", hang if during == "build" else f": {marker}", check=hang)
    before = containers()
    process = quick.start("build", "--push", "-v", NAME)
    wanted = marker if during == "build" else "user: passed"
    assert any(wanted in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    quick.finish(process, 130)
    assert containers() == before and not quick.published(NAME).tags()


def test_without_a_gpu_a_required_one_stops_before_building(quick, engine, cuda_bases):
    quick.set(bases=cuda_bases, gpu="required")
    engine.on(
        "POST .*/start",
        Answer(500, {"message": 'could not select device driver "" with capabilities: [[gpu]]'}),
    )
    image = quick.one("build", "--push", "t-linux-bookworm-cuda13.0", status=3)
    cause = "Podman would ignore it" if on_podman() else "could not select device driver"
    assert image["verdict"] is None and cause in image["error"]
    started = {request.path.split("/")[-2][:12] for request in engine.seen("POST .*/start")}
    assert not engine.seen("/build") and (started or on_podman()) and not started & containers()


def test_users_text_stays_text(quick):
    value = """a "b" $HOME `id` \\ ${PATH} 'é' # x"""
    quick.component("note", 'printf %s "$WORD" >/word', uses=["WORD"])
    quick.set(images=[{"name": NAME, "env": {"ODD": value}, "args": {"WORD": value}}])
    ref = quick.one("build", NAME)["ref"]
    assert docker(
        "run", "--rm", "--network=none", ref, "sh", "-c", "printenv ODD; cat /word"
    ).splitlines() == [value, value]


@pytest.mark.thorough
def test_what_is_rendered_builds_with_plain_docker(quick, tmp_path):
    quick.component("tool", 'mkdir -p "$PREFIX"; echo made >"$PREFIX/file"', kind="part")
    quick.run("render", "t-linux-bookworm-tool", "-o", tmp_path / "out")
    tag = f"{REGISTRY}/rendered:{unique()}"
    docker(
        "build",
        "--network=host",
        "-t",
        tag,
        tmp_path / "out",
        env={**os.environ, "DOCKER_BUILDKIT": "0"},
    )
    assert docker("run", "--rm", "--network=none", tag, "cat", "/opt/tool/file") == "made"
    (tmp_path / "out/Dockerfile").write_text("FROM mine\n")
    assert (
        "not one that imgctl wrote"
        in quick.run("render", "t-linux-bookworm-tool", "-o", tmp_path / "out", status=2).stderr
    )


def test_a_terminal_gets_live_lines_and_a_log_plain_ones(quick):
    assert "\x1b" not in quick.run("build", NAME).stderr
    master, terminal = pty.openpty()
    quick.env["TERM"] = "xterm"
    process = quick.start("build", NAME, stderr=terminal)
    os.close(terminal)
    screen = b""
    with pytest.raises(OSError):
        while True:
            screen += os.read(master, 4096)
    quick.finish(process)
    assert b"\x1b[2A\x1b[J" in screen and b"check: " in screen and screen.endswith(b"passed\r\n")


def test_an_own_dockerfile_gets_pytorchs_arguments_and_a_filtered_context(quick, engine):
    quick.write(
        "ci/Dockerfile",
        "ARG DEBIAN_VERSION\r\nFROM debian:${DEBIAN_VERSION}\r\nARG BUILD_ENVIRONMENT NOTE MINE\r\n"
        "COPY . /context\r\nRUN echo $BUILD_ENVIRONMENT $NOTE $MINE >/said\r\n",
    )
    quick.write("ci/.dockerignore", ".venv/\n./dist\n**/*.log\n!keep.log\n")
    for path in [".venv/a", "dist/a", "src/a.log", "keep.log", "src/main.c"]:
        quick.write(f"ci/{path}", "x")
    quick.set(images=[{"name": NAME, "dockerfile": "ci/Dockerfile", "args": {"MINE": "too"}}])
    image = quick.one("build", "--push", NAME)
    listed = docker(
        "run",
        "--rm",
        "--network=none",
        image["id"],
        "sh",
        "-c",
        "cat /said; cd /context; find . -type f ! -iname '*docker*' | sort",
    )
    assert listed.splitlines() == [f"{NAME} yes too", "./keep.log", "./src/main.c"]
    assert b".venv/a" not in engine.seen("POST .*/build")[0].body
    quick.write("ci/dist/b", "ignored")
    assert quick.one("plan")["action"] == "none"
    quick.write("ci/src/main.c", "changed")
    assert quick.one("plan")["reason"] == "build context changed"


def test_a_part_is_made_once_from_a_checked_download_and_kept_in_the_registry(
    quick, workshop_base, later
):
    server, tool = (
        later(Server()),
        unique("tool").translate(str.maketrans("0123456789", "ghijklmnop")),
    )
    server.files["file"] = b"fetched"
    quick.start_from(workshop_base)
    quick.only_checks("os")
    quick.component(tool, 'mkdir "$PREFIX"; fetch "$PREFIX/file"', kind="part", version="required")

    def build(project, content, status=0):
        rows = f"version\tsha256\turl\n1\t{sha256(content)}\t{server.url}/file\n"
        quick.write(f"images/components/{tool}/downloads.tsv", rows)
        return quick.one("build", "--push", f"{project}-linux-bookworm-{tool}1", status=status)

    assert "does not have the SHA-256" in build("a", b"other", status=1)["error"]
    build("a", b"fetched")
    assert len(quick.published("imgctl-parts").tags()) == 1

    # As on another machine, the engine lacks the part.
    tags = docker("images", "--format={{.Repository}}:{{.Tag}}").split()
    docker("rmi", *[tag for tag in tags if f"part:{tool}-1" in tag])
    server.requests.clear()
    assert inside(build("b", b"fetched")["id"], f"cat /opt/{tool}/file") == "fetched"
    assert not server.requests


@pytest.mark.alone
@pytest.mark.thorough
def test_a_matrix_makes_each_part_and_shared_step_once(quick, engine):
    salt = unique()
    quick.component("note", f"echo {salt}; date +%N >/note")
    quick.component(
        "tool",
        f'mkdir -p "$PREFIX"; echo {salt} $RANDOM >"$PREFIX/file"',
        kind="part",
        version="required",
    )
    quick.component("broken", f"echo {salt}; false", kind="part")
    quick.set(
        build={**BUILD_SETTINGS, "builder": "classic"},
        images=[
            {"name": "{p}-linux-bookworm-note-tool{v}", "matrix": {"p": ["a", "b"], "v": [1, 2]}},
            {"name": "{p}-linux-bookworm-broken", "matrix": {"p": ["a", "b"]}},
        ],
    )
    result = quick.json("build", "--push", "--all", "-j", 4, status=1)
    good = [image for image in result["images"] if image["verdict"] == "passed"]
    assert len(good) == 4 and [len(failure["images"]) for failure in result["failures"]] == [2]
    assert len(engine.seen("POST .*/build.*imgctl%2Fpart")) == 3

    def made(name):
        """What the step and the part wrote, which is new each time that they run."""
        return inside(quick.json("ref", name)["ref"], "cat /note /opt/tool/file").splitlines()

    notes, tools = map(set, zip(*(made(image["name"]) for image in good), strict=True))
    assert len(notes) == 1 and len(tools) == 2
    assert len(quick.published("imgctl-parts").tags()) == 2

    # A machine that starts empty takes the part from the registry.
    docker(
        "rmi",
        *[
            tag
            for tag in docker("images", "--format={{.Repository}}:{{.Tag}}").split()
            if "part:tool-1" in tag
        ],
    )
    engine.requests.clear()
    quick.run("build", "--push", "c-linux-bookworm-tool1")
    assert not engine.seen("POST .*/build.*imgctl%2Fpart") and engine.seen("create.*imgctl-parts")

    # A refresh for age renews it once, and runs the steps again.
    quick.set(nightly={"max_age": "7d"})
    quick.shift_clock(8 * 86400)
    engine.requests.clear()
    assert set(quick.by_name("reason", "build", "--push", "*-tool1").values()) == {
        "too old: built 8d ago"
    }
    assert len(engine.seen("POST .*/build.*imgctl%2Fpart")) == 1
    one, other = (made(f"{p}-linux-bookworm-note-tool1") for p in "ab")
    assert one == other and not set(one) & (notes | tools)


@pytest.mark.thorough
def test_a_broken_download_is_tried_again(quick, later):
    server = later(Proxy())
    server.on("", Answer(503), times=1)
    server.on("", Answer(200))
    quick.component(
        "note",
        f"""exec 3<>/dev/tcp/{server.host.replace(":", "/")}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3
        read -r _ code _ <&3; [ "$code" = 200 ] || die "The requested URL returned error: $code" """,
    )
    assert quick.one("build", NAME)["verdict"] == "passed" and len(server.requests) == 2


@pytest.mark.thorough
def test_racing_runs_agree(quick):
    runs = [quick.start("build", "--push", "--json", NAME) for _ in range(2)]
    images = [json.loads(quick.finish(run).stdout)["images"][0] for run in runs]
    tags = quick.published(NAME).digests()
    assert (
        tags["latest"]
        == tags[images[0]["key"]]
        == max(images, key=lambda image: image["build"])["digest"]
    )


@pytest.mark.thorough
def test_a_revert_moves_latest_back_and_a_slow_older_run_does_not(quick, engine):
    first_commit, first = quick.commit(), quick.one("build", "--push", NAME)
    quick.component("note", f": {unique()}")
    go_on = []
    engine.on("POST .*/images/load", lambda request: until(lambda: go_on) and None, times=1)
    slow = quick.start("build", "--push", "--json", NAME)
    until(lambda: len(engine.seen("POST .*/images/load")) == 2)
    quick.component("note", f": {unique()}")
    newest = quick.one("build", "--push", NAME)
    go_on.append(True)
    older = json.loads(quick.finish(slow).stdout)["images"][0]
    published = quick.published(NAME)
    assert (published.digest("latest"), published.digest(older["key"])) == (
        newest["digest"],
        older["digest"],
    )

    assert quick.one("build", "--push", "--rev", first_commit, NAME)["digest"] == first["digest"]
    assert published.digest("latest") == newest["digest"]
    quick.git("checkout", "-q", ".")
    engine.requests.clear()
    assert "latest names another build" in quick.one("plan", NAME)["reason"]
    assert quick.one("build", "--push", NAME)["action"] == "none"
    assert published.digest("latest") == first["digest"] and not engine.requests


def test_changed_checks_test_again_without_building(quick, engine):
    first = quick.one("build", "--push", NAME)
    quick.set(defaults={"checks": [{"id": "mine", "run": "test -f /note"}]})
    engine.requests.clear()
    assert quick.one("plan", NAME)["reason"] == "checks changed"
    assert quick.one("build", "--push", NAME)["digest"] == first["digest"] and not engine.seen(
        "/build"
    )
    quick.set(defaults={"checks": [{"id": "mine", "run": "test -f /other"}]})
    quick.run("build", "--push", NAME, status=1)
    assert sorted(
        tag[:4] for tag in quick.published(NAME).tags() if tag[:4] in ("pass", "fail")
    ) == ["fail", "pass", "pass"]
    assert "no passed image" in quick.run("ref", NAME, status=1).stderr


def test_ref_waits_for_the_build(quick):
    assert "time limit" in quick.run("ref", NAME, "--wait", "--timeout", "1s", status=1).stderr
    waiting = quick.start("ref", NAME, "--wait")
    assert quick.one("build", "--push", NAME)["ref"] == quick.finish(waiting).stdout.strip()


@pytest.mark.thorough
def test_one_repository_can_hold_every_name(quick):
    shared = Repository(f"{REGISTRY}/{unique()}/all")
    quick.set(registry=None, repository=shared.name)
    digests = quick.by_name("digest", "build", "--push", "t-linux-bookworm", NAME)
    assert {name: shared.digest(f"{name}-latest") for name in digests} == digests
    assert set(quick.by_name("action", "plan", *digests).values()) == {"none"}
    assert (
        "at most 70 characters"
        in quick.one("plan", "t" * 60 + "-linux-bookworm", status=2)["reason"]
    )


def test_too_little_disk_stops_before_building(quick):
    quick.set(build={**BUILD_SETTINGS, "min_free_disk": "999999GB"})
    assert "imgctl prune" in quick.one("build", NAME, status=3)["error"]
    assert {c["id"]: c["status"] for c in quick.json("doctor", status=3)["checks"]}[
        "disk"
    ] == "failed"


@pytest.mark.alone
def test_prune_removes_only_what_is_ours_and_unneeded(quick):
    name = f"{unique()}-linux-bookworm-note"
    quick.set(images=[name])
    old = quick.one("build", name)
    users = derive(old["ref"], "LABEL mine=1")
    quick.component("note", f": {unique()}")
    new = quick.one("build", name)
    assert not [tag for tag in quick.json("prune", "--dry-run")["removed"] if name in tag]
    removed = quick.json("prune", "--min-age", "0")["removed"]
    assert [tag.split(":")[1][:16] for tag in removed if name in tag] == [old["key"]]
    assert all(tag.startswith("localhost/imgctl/") for tag in removed)
    assert docker("inspect", users, new["ref"])


def test_a_context_that_changes_during_the_run_is_not_built_under_the_old_key(quick, engine):
    quick.write("ci/Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nCOPY file /\n")
    quick.write("ci/file", "old")
    quick.set(images=[{"name": NAME, "dockerfile": "ci/Dockerfile"}])
    engine.on("/_ping", lambda request: quick.write("ci/file", "new") and None)
    assert "ci/file has changed" in quick.one("build", "--push", NAME, status=2)["error"]
    assert not quick.published(NAME).tags()


@pytest.mark.thorough
def test_a_disk_that_fills_during_a_check_is_the_hosts_fault(quick):
    quick.run("build", "--push", NAME)
    quick.set(defaults={"checks": [{"id": "mine", "run": "cp /note /dev/full"}]})
    image = quick.one("build", "--push", NAME, status=3)
    assert image["verdict"] is None and "disk is full" in image["error"]
    assert not [tag for tag in quick.published(NAME).tags() if tag.startswith("fail-")]


@pytest.mark.thorough
def test_a_name_that_cannot_be_read_here_is_a_warning(quick):
    quick.set(labels=["asan"])
    image = quick.one("build", f"{NAME}-asan")["id"]
    quick.set(labels=None)
    last = quick.json("test", image, "--gpu=off", "--only=libraries")["checks"][-1]
    assert (last["id"], last["status"]) == ("name", "warned") and "--as NAME" in last["detail"]
    unnamed = derive(image, 'LABEL imgctl.name=""')
    checks = quick.json("test", unnamed, "--gpu=off", "--only=libraries")["checks"]
    assert [check["id"] for check in checks] == ["libraries"]


@pytest.mark.alone
@pytest.mark.thorough
def test_prune_frees_a_candidate_that_was_pulled_for_its_test(quick):
    name = f"{unique()}-linux-bookworm-note"
    image = quick.one("build", "--push", name)
    docker("rmi", "-f", image["id"])
    quick.set(defaults={"checks": [{"id": "mine", "run": "true"}]})
    assert quick.one("build", "--push", name)["action"] == "test"
    assert [tag for tag in quick.json("prune", "--min-age=0")["removed"] if name in tag]
    assert image["id"].split(":")[-1] not in docker("images", "-aq", "--no-trunc")
