"""What engines have been seen to do to their clients."""

import base64
import hashlib
import json
import os
import re

import pytest

from support.cases import repeats
from support.proxy import Answer, cut_after, messages
from support.stack import BUILD_SETTINGS, REGISTRY, containers, derive, docker, unique

NAME = "t-linux-bookworm-note"


@pytest.mark.parametrize(
    "newest, oldest, used",
    [("1.41", "1.12", "1.41"), ("1.52", "1.44", "1.52"), ("1.55", "1.44", "1.52")],
)
@pytest.mark.thorough
def test_the_api_version_is_agreed(quick, engine, newest, oldest, used):
    def gate(request):
        version = re.match(r"/v([0-9.]+)", request.path)[1]
        if not oldest <= version <= newest:
            return Answer(400, {"message": "client version is too old or too new"})
        asked.add(version)
        request.path = request.path.replace(version, "1.41", 1)

    asked = set()

    engine.on("/_ping", Answer(headers={"api-version": newest}))
    engine.on(" /v", gate)
    assert quick.one("build", NAME)["verdict"] == "passed"
    assert asked == {used}


@pytest.mark.parametrize(
    "answer, status, said",
    [
        (
            lambda: messages(
                {"stream": "Step 1/2 : RUN x\n"}, {"errorDetail": {"message": "it broke\0"}}
            ),
            1,
            "it broke",
        ),
        (
            lambda: Answer(200, cut_after(b'{"stream":"Step 1/9 : RUN x\\n"}\r\n{"str')),
            3,
            "no answer from the engine",
        ),
        *repeats(
            (
                lambda: messages({"aux": {"ID": "sha256:1"}}, {"error": "tagging broke"}),
                1,
                "tagging broke",
            ),
            (lambda: messages({"stream": "all is well\n"}), 1, "without naming an image"),
            (
                lambda: messages({"errorDetail": {"message": "no active sessions"}}),
                1,
                "pull it first",
            ),
            (
                lambda: messages({"errorDetail": {"message": "write /x: no space left on device"}}),
                3,
                "disk is full",
            ),
        ),
    ],
)
def test_a_build_that_fails_inside_a_200_fails(quick, engine, answer, status, said):
    engine.on("POST .*/build", lambda request: answer())
    image = quick.one("build", "--push", NAME, status=status)
    assert said in image["error"] and image["verdict"] == ("failed" if status == 1 else None)
    assert not quick.published(NAME).tags()


@pytest.mark.parametrize("size", [1, 10**6])
@pytest.mark.thorough
def test_messages_and_frames_may_be_split_anywhere(quick, engine, size):
    def recut(request):
        answer = request.forward()
        data = answer.whole()
        answer.body = (data[i : i + size] for i in range(0, len(data), size))
        return answer

    engine.on("/build|/load|/logs", recut)
    image = quick.one("build", "--push", NAME)
    assert quick.published(NAME).digest("latest") == image["digest"]
    assert {check["id"]: check["detail"] for check in image["checks"]}["user"] == "runs as jenkins"


@pytest.mark.parametrize("dropped, status", [(b'"aux"', 0), (b"sha256:", 3)])
@pytest.mark.thorough
@pytest.mark.usefixtures("engine_pushes")
def test_the_digest_comes_from_the_status_line_and_is_never_guessed(quick, engine, dropped, status):
    engine.on(
        "/push",
        lambda r: Answer(
            200,
            b"".join(line for line in r.forward().whole().splitlines(True) if dropped not in line),
        ),
    )
    image = quick.one("build", "--push", NAME, status=status)
    assert quick.published(NAME).digest("latest") == image["digest"]


@pytest.mark.usefixtures("engine_pushes")
def test_a_push_that_the_registry_does_not_confirm_is_not_promoted(quick, engine):
    engine.on("/push", messages({"aux": {"Digest": "sha256:" + "1" * 64}}))
    assert "is not the tested image" in quick.one("build", "--push", NAME, status=3)["error"]


@pytest.mark.thorough
@pytest.mark.usefixtures("engine_pushes")
def test_credentials_are_url_safe_base64_with_padding(quick, engine):
    secret = "???>>>~~~?"
    quick.login({"auths": {REGISTRY: {"auth": base64.b64encode(f"u:{secret}".encode()).decode()}}})
    quick.run("build", "--push", NAME)
    header = engine.seen("/push")[0].headers["X-Registry-Auth"]
    assert re.fullmatch(r"[\w-]+=*", header) and len(header) % 4 == 0 and re.search("[-_]", header)
    assert json.loads(base64.urlsafe_b64decode(header)) == {
        "username": "u",
        "password": secret,
        "serveraddress": REGISTRY,
    }


@pytest.mark.thorough
def test_bases_are_pulled_first_and_containers_removed_by_hand(quick, engine, small_base):
    place = f"{REGISTRY}/{unique()}/debian"
    own = derive(small_base, f"LABEL own={unique()}", tag=f"{place}:12", push=True)
    docker("rmi", own)
    quick.set(bases={"debian": place})
    quick.run("build", NAME, "u-linux-bookworm")
    order = [
        re.search("images/create|build", r.path)[0]
        for r in engine.seen("POST .*/(images/create|build)")
    ]
    assert (
        order[:2] == ["images/create", "build"]
        and order.count("images/create") == 1
        and not engine.seen("pull=")
    )
    made = [json.loads(r.body) for r in engine.seen("containers/create")]
    assert all(
        not c["HostConfig"].get("AutoRemove")
        and c["HostConfig"]["NetworkMode"] == "none"
        and c["Labels"]["imgctl.owner"]
        for c in made
    )
    assert (
        len(made) == len(engine.seen("/logs|/attach")) == len(engine.seen("DELETE .*/containers/"))
    )


@pytest.mark.alone
def test_a_container_whose_removal_is_refused_at_first_is_not_left(ws, engine, small_base):
    refusals = ["is already in progress"] * 6 + ["container not running"] * 2
    engine.on(
        "DELETE .*/containers/", lambda _: refusals and Answer(500, {"message": refusals.pop()})
    )
    before = containers()
    assert ws.json("test", small_base)["verdict"] == "passed"
    assert not refusals and containers() == before


def test_the_classic_builder_takes_over_where_buildkit_cannot(quick, engine):
    quick.set(build=BUILD_SETTINGS)
    engine.on(
        "/build.*version=2",
        messages({"errorDetail": {"message": "failed to read downloaded context: x"}}),
    )
    assert quick.one("build", NAME)["verdict"] == "passed" and engine.seen("/build.*version=1")


@pytest.mark.thorough
def test_a_cached_image_that_vanishes_under_the_classic_builder_is_no_verdict(quick, engine):
    vanished = {"errorDetail": {"message": 'unable to find image "sha256:84"'}}
    engine.on("/build", messages(vanished))
    quick.set(images=[{"name": NAME, "dockerfile": "Dockerfile"}])
    quick.write("Dockerfile", "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\n")
    assert quick.one("build", NAME, status=3)["verdict"] is None
    assert len(engine.seen("/build")) == 3


def test_no_engine_is_status_3(quick):
    quick.env["DOCKER_HOST"] = f"unix://{quick.home}/none.sock"
    assert "cannot reach the Docker engine" in quick.one("build", NAME, status=3)["error"]


def test_the_engine_comes_from_the_docker_context(ws):
    meta = ws.home / "contexts/meta" / hashlib.sha256(b"mine").hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    meta.write_text(json.dumps({"Endpoints": {"docker": {"Host": ws.env.pop("DOCKER_HOST")}}}))
    ws.login({"currentContext": "mine"})
    checks = {check["id"]: check for check in ws.json("doctor")["checks"]}
    assert os.environ["DOCKER_HOST"] in checks["engine"]["detail"]
    assert docker("info", "--format={{.ServerVersion}}") in checks["engine"]["detail"]
    assert set(checks) == {"workspace", "engine", "builder", "gpu", "disk", "registry"}


@pytest.mark.parametrize(
    "message, status, said",
    [("manifest unknown", 2, "is gone"), ("pull access denied", 3, "docker login")],
)
def test_a_base_that_may_not_be_read_is_not_called_gone(quick, engine, message, status, said):
    engine.on("GET .*/images/.*/json|POST .*/images/create", Answer(404, {"message": message}))
    assert said in quick.one("build", NAME, status=status)["error"]
