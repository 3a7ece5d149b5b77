"""An own Dockerfile is built as it is written, or not at all."""

import base64
import json
import os

import pytest

from support.cases import sampled
from support.oci import digest_of
from support.proxy import Answer, Proxy
from support.stack import BUILD_SETTINGS, REGISTRY, derive, docker, inside, sh, unique

NAME = "t-linux-bookworm"
DOWNLOAD = b"served\n"

# Lines that the classic builder passes over; and a script, with what it prints if they were obeyed.
LINES = {
    "heredoc": ("RUN <<EOF\necho ran >/made\nEOF", "cat /made", "ran"),
    "heredoc as input": ("RUN cat <<EOF >/made\nENV kept\nEOF", "cat /made", "ENV kept"),
    "checksum": (f"ADD --checksum={digest_of(DOWNLOAD)} URL /made", "cat /made", "served"),
    "exclude": ("COPY --exclude=secret src /made", "ls /made", "public"),
    "parents": ("COPY --parents src/public /made/", "ls /made", "src"),
    "platform": ("ARG TARGETARCH\nRUN echo $TARGETARCH >/made", "cat /made", "amd64"),
}


@pytest.fixture
def own(quick, later):
    server = later(Proxy())
    server.on("", Answer(body=DOWNLOAD))
    quick.write("ci/src/public", "")
    quick.write("ci/src/secret", "")
    quick.set(images=[{"name": NAME, "dockerfile": "ci/Dockerfile"}])

    def write(lines):
        lines = lines.replace("URL", f"http://{server.host}/file")
        quick.write("ci/Dockerfile", f"ARG BASE_IMAGE\nFROM ${{BASE_IMAGE}}\n{lines}\n")
        return quick

    return write


def engine_is_at_least(major):
    return int(docker("info", "--format={{.ServerVersion}}").split(".")[0]) >= major


@pytest.mark.containerd_store
@pytest.mark.parametrize("case", sampled(LINES, "heredoc"))
def test_what_is_promoted_holds_what_was_written(own, case):
    lines, script, printed = LINES[case]
    ws = own(lines)
    must_build = engine_is_at_least(29 if case == "parents" else 28)
    image = ws.one("build", "--push", NAME, status=0 if must_build else (0, 1, 2))
    if image["verdict"] != "passed":
        assert not ws.published(NAME).tags()
        return
    assert ws.published(NAME).digest("latest") == image["digest"]
    assert inside(image["ref"], script) == printed


@pytest.mark.containerd_store
@pytest.mark.thorough
def test_a_wrong_checksum_publishes_nothing(own):
    ws = own(f"ADD --checksum={digest_of(b'other')} URL /made")
    error = ws.one("build", "--push", NAME, status=(1, 2))["error"]
    assert ("digest mismatch" if engine_is_at_least(28) else "checksum") in error
    assert not ws.published(NAME).tags()


@pytest.mark.containerd_store
@pytest.mark.thorough
def test_other_tools_can_convert_what_is_published(own, tmp_path):
    if not engine_is_at_least(28) and "containerd.snapshotter" in docker("info"):
        pytest.skip("before 27.5, this store has only the classic builder, which mixes media types")
    image = own("RUN touch /made").one("build", "--push", NAME)
    copy = f"docker-archive:{tmp_path}/image.tar"
    sh(
        "skopeo",
        "--insecure-policy",
        "copy",
        "--src-tls-verify=false",
        f"docker://{image['ref']}",
        copy,
    )
    assert "manifest.json" in sh("tar", "-tf", tmp_path / "image.tar")


@pytest.mark.parametrize("case", ["heredoc", "exclude"])
def test_the_classic_builder_is_refused_a_line_that_it_would_pass_over(own, engine, case):
    ws = own(LINES[case][0])
    ws.set(build={**BUILD_SETTINGS, "builder": "classic"})
    error = ws.one("build", "--push", NAME, status=2)["error"]
    assert "ci/Dockerfile: line 3: " in error and "would pass over" in error
    assert not engine.seen("POST .*/build") and not ws.published(NAME).tags()


@pytest.mark.parametrize("version, builder", [("27.4.1", "classic"), ("27.5.0", "buildkit")])
def test_the_containerd_store_gets_buildkit_from_27_5(ws, engine, version, builder):
    store = [["driver-type", "io.containerd.snapshotter.v1"]]
    engine.on("/_ping", Answer(headers={"Api-Version": "1.41"}))
    engine.on("/info", Answer(body={"ServerVersion": version, "DriverStatus": store}))
    found = {each["id"]: each["detail"] for each in ws.json("doctor")["checks"]}
    assert builder in found["builder"].lower()


def labels_of(image):
    return json.loads(docker("inspect", "--format={{json .Config.Labels}}", image))


@pytest.mark.parametrize("builder", sampled(["auto", "classic"], "auto"))
def test_a_target_is_built_without_the_other_stages(quick, builder):
    gone = f"{REGISTRY}/{unique()}/gone:1"
    quick.write(
        "ci/Dockerfile",
        f"# syntax={REGISTRY}/{unique()}/dockerfile:1\r\n# escape=`\r\nARG BASE_IMAGE\r\n"
        f"FROM {gone} AS docs\r\nRUN false\r\n"
        "FROM ${BASE_IMAGE} AS base\r\nRUN echo made `\r\n  >/made\r\n"
        "FROM ${BASE_IMAGE} AS release\r\nCOPY --from=1 /made /made\r\n"
        f"FROM {gone}\r\n",
    )
    entry = {"name": NAME, "dockerfile": "ci/Dockerfile", "target": "release", "env": {"A": "`\\$"}}
    quick.set(images=[entry], build={**BUILD_SETTINGS, "builder": builder})
    image = quick.one("build", NAME)
    assert inside(image["ref"], 'cat /made; printf %s "$A"') == "made\n`\\$"
    assert [problem["rule"] for problem in image["problems"]] == ["built-in-syntax"]

    quick.set(images=[{**entry, "target": "relase"}])
    assert "no stage 'relase'; it has docs, base, release" in quick.one("plan", status=2)["error"]


@pytest.mark.containerd_store
def test_a_dockerfile_with_a_base_of_its_own_needs_none_of_ours(quick, small_base):
    name = "t-linux-bookworm-cuda12.4"
    theirs = derive(small_base, "ENV THEIRS=1", tag=f"{REGISTRY}/{unique()}:amd64", push=True)
    quick.write(
        "ci/Dockerfile",
        f"ARG UNSET\nFROM ${{UNSET}} AS unused\nFROM {theirs.removesuffix('amd64')}$TARGETARCH AS on-amd64\n"
        "FROM on-${TARGETARCH}\n",
    )
    bases = {**quick.catalog["bases"], "cuda": "127.0.0.1:1/cuda"}
    entry = {"name": name, "dockerfile": "ci/Dockerfile"}
    quick.only_checks("python-abi")
    quick.set(images=[entry], bases=bases, gpu="off")
    key = quick.one("plan")["key"]
    assert quick.one("lock")["ref"] == theirs
    image = quick.one("build", name)
    assert image["key"] == key and image["base"]["locked"]
    assert labels_of(image["ref"])["org.opencontainers.image.base.name"] == theirs


@pytest.mark.containerd_store
def test_an_empty_engine_takes_layers_from_a_registry_that_needs_a_login(own, registry):
    private = registry(login=("ci", "sesame"))
    first = f"RUN echo {unique()} && cat /proc/sys/kernel/random/uuid >/made"
    ws = own(first)
    ws.login({"auths": {private.host: {"auth": base64.b64encode(b"ci:sesame").decode()}}})
    ws.set(registry=f"{private.host}/ci")
    before = ws.one("build", "--push", NAME)
    made = inside(before["id"], "cat /made")
    docker("rmi", "-f", before["id"])
    docker("builder", "prune", "-af")
    after = own(f"{first}\nRUN touch /more").one("build", "--push", NAME)
    assert inside(after["id"], "cat /made /more") == made

    docker("rmi", "-f", after["id"])
    docker("builder", "prune", "-af")
    ws.set(build={**BUILD_SETTINGS, "registry_cache": False})
    assert inside(own(f"{first}\nRUN touch /last").one("build", NAME)["id"], "cat /made") != made


SECRET_LINE = "RUN --mount=type=secret,id=token cat /run/secrets/token; echo; wc -c </run/secrets/token >/made"


@pytest.mark.oldest_engine_too
def test_a_secret_reaches_its_step_and_not_the_log(own):
    ws = own(f"{SECRET_LINE} # {unique()}")
    ws.set(defaults={"secrets": {"token": {"env": "CI_TOKEN"}}})
    assert "the variable CI_TOKEN is not set" in ws.one("build", NAME, status=2)["error"]
    key = ws.one("plan")["key"]
    ws.env["CI_TOKEN"] = token = unique("sesame")
    done = ws.run("--json", "-v", "build", NAME)
    (image,) = json.loads(done.stdout)["images"]
    assert image["key"] == key and inside(image["ref"], "cat /made") == str(len(token))
    assert "***" in done.stderr and token not in done.stderr + done.stdout


@pytest.mark.parametrize("builder, status", [("classic", 2), ("auto", 3)])
def test_an_engine_that_cannot_take_secrets_is_refused(own, engine, builder, status):
    engine.on("/session", Answer(404))
    ws = own(SECRET_LINE)
    ws.env["CI_TOKEN"] = "sesame"
    ws.set(
        defaults={"secrets": {"token": {"env": "CI_TOKEN"}}},
        build={**BUILD_SETTINGS, "builder": builder},
    )
    assert "`secrets`" in ws.one("build", NAME, status=status)["error"]
    assert not engine.seen("POST .*/build")


def test_a_secret_in_the_context_is_refused(own):
    ws = own(SECRET_LINE)
    ws.set(defaults={"secrets": {"token": {"file": "ci/src/secret"}}})
    assert "the secret 'token' is among the files of 'ci'" in ws.one("plan", status=2)["error"]
    ws.write("ci/.dockerignore", "src/secret")
    ws.one("plan")


WHOLE = {
    "copy": 'COPY . /a\nCOPY ["./src/public", "/b/"]\nARG D=.\nADD *ocker* \\\n  src /c/\nCOPY $D /d',
    "add": "ARG U=URL F=src\nADD $U URL $F /a/\nADD / /b\nCOPY --from=base /etc/issue /c/",
    "mount": "RUN --mount=target=/m --mount=src=src,dst=/n cp -r /m /a && cp -r /n /b",
}


@pytest.mark.parametrize(
    "case, builder",
    [
        ("copy", "auto"),
        *(pytest.param(case, "auto", marks=pytest.mark.thorough) for case in ("add", "mount")),
        pytest.param("copy", "classic", marks=pytest.mark.thorough),
    ],
)
def test_a_copy_of_the_whole_context_takes_only_the_users_files(own, case, builder):
    ws = own(f"FROM ${{BASE_IMAGE}} AS base\nFROM base\n{WHOLE[case]}")
    ws.write("ci/.dockerignore", "*\n!src\n!Dockerfile\n!.dockerignore\nsrc/secret\n")
    ws.set(build={**ws.catalog["build"], "builder": builder})
    base = f"--build-arg=BASE_IMAGE={ws.catalog['bases']['debian']}:12"
    command = ["/usr/bin/docker", "build", "-q", "--network=host", base, ws.path / "ci"]
    plain = sh(*command, env={**os.environ, "DOCKER_BUILDKIT": "1"})
    script = "find /? -printf '%p %y %m\\n' | sort; find /? -type f | sort | xargs md5sum"
    assert inside(ws.one("build", NAME)["id"], script) == inside(plain, script)
