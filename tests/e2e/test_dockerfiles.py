"""An own Dockerfile is built as it is written, or not at all."""

import pytest

from support.oci import digest_of
from support.plant import sampled
from support.proxy import Answer, Proxy
from support.stack import BUILD_SETTINGS, docker, inside, sh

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


@pytest.mark.newest_engine
@pytest.mark.parametrize("case", sampled(LINES, "heredoc", "heredoc as input", "exclude"))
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


@pytest.mark.newest_engine
@pytest.mark.thorough
def test_a_wrong_checksum_publishes_nothing(own):
    ws = own(f"ADD --checksum={digest_of(b'other')} URL /made")
    error = ws.one("build", "--push", NAME, status=(1, 2))["error"]
    assert ("digest mismatch" if engine_is_at_least(28) else "checksum") in error
    assert not ws.published(NAME).tags()


@pytest.mark.newest_engine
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
