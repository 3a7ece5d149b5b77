"""A pass takes a check that ran to its end, and the host's trouble is no verdict."""

import json
import threading
from pathlib import Path

import pytest

from support.cases import repeats
from support.plant import assert_caught, check, plant, statuses
from support.stack import ROOT, derive, docker, sh, unique

pytestmark = pytest.mark.lean

NAME = "t-linux-bookworm-note"


@pytest.mark.parametrize(
    "script, said",
    [
        ("printf half-a-line; flaw broken; pass fine", "broken"),
        ("printf '@passed\\tfine\\n@end\\tnote\\t1\\n'; exit 4", "exit code 4"),
        *repeats(
            ("(flaw broken) >/dev/null 2>&1; pass fine", "broken"),
            ("exec >&- 2>&- 3>&- 4>&-; flaw broken; pass fine", "broken"),
            ('count=$(PATH=/none; find /); pass "$count can load"', "needs find"),
        ),
    ],
)
def test_nothing_that_a_check_prints_hides_its_failure(quick, small_base, script, said):
    quick.component("note", "", check=script)
    assert said in check(quick, small_base, "note", 1, NAME)["detail"]


def test_nothing_that_a_check_prints_is_a_failure(quick, small_base):
    quick.component("note", "", check="printf '@failed\\tno\\n@host\\tno'; newer-tool || pass fine")
    assert check(quick, small_base, "note", 0, NAME)["detail"] == "fine"


def test_a_listed_check_that_says_nothing_fails(ws, small_base):
    ws.write("images/checks/checks.tsv", "id\tneeds\tseconds\nquiet\tany\t60\n")
    ws.write("images/checks/quiet.sh", "exit 0\n")
    assert check(ws, small_base, "quiet", 1)["status"] == "failed"


@pytest.mark.thorough
def test_an_image_with_nothing_but_a_server_is_examined(ws, healthy):
    built = plant(
        healthy,
        """echo 'int cudaRuntimeGetVersion(int *); int main() { int n; return cudaRuntimeGetVersion(&n); }' |
            gcc -x c - -L$CUDA/lib64 -lcudart -o /server
        for file in $(ldd /server | grep -o '/[^ ]*'); do install -D $file /out$LIB/${file##*/}; done
        install -D /lib64/ld-linux* -t /out/lib64; cp /server /out; cp -a /out /broken; rm /broken$LIB/libcudart*""",
    )

    def distroless(folder):
        return derive(
            "scratch", f"COPY --from={built} {folder} /", "USER 65532", 'ENTRYPOINT ["/server"]'
        )

    result = ws.json("test", distroless("/out"), "--gpu=off")
    assert result["verdict"] == "passed-without-gpu"
    assert [statuses(result)[each] for each in ("entrypoint", "libraries")] == ["passed"] * 2
    assert_caught(ws, distroless("/broken"), "entrypoint", "server needs libcudart.so.13")


@pytest.fixture
def retest(quick, engine):
    """Publishes an image. The function then tests it again with a new check, while something befalls
    that check's container, and gives the error."""
    published = quick.one("build", "--push", NAME)

    def run(script, befall=lambda container: None):
        quick.set(defaults={"checks": [{"id": "mine", "run": script}]})
        struck = []

        def strike(request):
            container = request.path.split("/")[-2]
            if "mine:" in docker("-H", engine.upstream, "inspect", container) and not struck:
                struck.append(container)
                return befall(container)

        engine.on("POST .*/wait", strike)
        image = quick.one("build", "--push", NAME, status=3)
        tags = quick.published(NAME).digests()
        assert struck and image["verdict"] is None and tags["latest"] == published["digest"]
        assert not [tag for tag in tags if tag.startswith("fail-")]
        return image["error"]

    return run


def test_a_killed_container_is_no_verdict(retest):
    assert "code 137" in retest("sleep 100", lambda container: docker("kill", container) and None)


@pytest.mark.thorough
def test_a_killed_process_is_no_verdict(retest):
    assert "killed" in retest("kill -9 $$")


@pytest.mark.thorough
def test_running_out_of_memory_is_no_verdict(retest, engine):
    if docker("info", "--format={{.MemoryLimit}}") != "true":
        pytest.skip("this engine cannot limit memory")

    def limit(request):
        body = json.loads(request.body)
        body["HostConfig"].update(Memory=64 << 20, MemorySwap=64 << 20)
        request.body = json.dumps(body).encode()

    engine.on("POST .*/containers/create", limit)
    assert "memory" in retest("head -c 300M /dev/zero | tail -n 1 >/dev/null || exit 1")


@pytest.fixture
def own_engine(engine):
    """Puts an engine of the test's own behind the proxy. The function restarts it."""
    folder = Path("/var/tmp", unique("imgctl-"))
    sh(ROOT / "scripts/stack", "start", folder)
    engine.upstream = f"unix://{folder}/docker.sock"
    yield lambda: [sh(ROOT / "scripts/stack", verb, folder) for verb in ("stop", "start")]
    sh(ROOT / "scripts/stack", "remove", folder)


@pytest.mark.thorough
def test_an_engine_that_restarts_is_no_verdict(own_engine, retest):
    assert "check" in retest("sleep 100", lambda container: own_engine() and None)


@pytest.mark.thorough
def test_a_paused_container_is_no_verdict(retest, quick):
    quick.env["IMGCTL_PATIENCE_S"] = "3"
    assert "paused" in retest("sleep 100", lambda container: docker("pause", container) and None)


@pytest.mark.thorough
def test_a_frozen_engine_is_no_verdict(retest, quick, engine):
    quick.env["IMGCTL_PATIENCE_S"] = "3"
    thaw = threading.Event()

    def freeze(container):
        engine.on(f"GET .*{container}/json", lambda request: thaw.wait() and None)
        thaw.wait()

    try:
        assert "stopped answering" in retest("true", freeze)
    finally:
        thaw.set()
