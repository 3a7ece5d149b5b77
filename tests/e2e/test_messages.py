"""Refusals that name their real cause, and logs that hold no credential."""

import signal

import pytest

from support.oci import Repository
from support.proxy import Answer
from support.stack import unique, until

PLAIN = "t-linux-bookworm"


def test_a_base_without_the_platform_is_not_called_deleted(ws, repo):
    (cuda := repo("cuda")).image("12.4.1-devel-ubuntu22.04")
    ws.set(bases={"cuda": cuda.name})
    said = ws.run("resolve", "t-linux-jammy-aarch64-cuda12.4", status=2).stderr
    assert "12.4.1-devel-ubuntu22.04, but not for linux/arm64" in said and "deletes" not in said


def test_a_version_on_a_component_that_takes_none(ws):
    assert "db takes no version" in ws.run("explain", f"{PLAIN}-db5.0.10", status=2).stderr


@pytest.mark.parametrize(
    "text, limit",
    [
        (f"labels: [&a {'x' * 99999}, {'*a, ' * 200}]", "16 MiB"),
        (
            f"images: [{{name: 'a{{n}}', env: {{A: {'x' * 99999}}}, matrix: {{n: {list(range(400))}}}}}]",
            "32 MiB",
        ),
    ],
    ids=["anchors", "matrix"],
)
def test_a_catalog_that_expands_too_far_is_told_the_true_limit(ws, text, limit):
    ws.write("images/catalog.yaml", text)
    assert limit in ws.run("list", status=2).stderr


def test_a_cancelled_gc_does_not_blame_the_registry(paper, front):
    for day in 1, 2:
        paper.published(PLAIN).build(f"{day:016x}", f"2020010{day}T000000Z-1")
    paper.set(images=[PLAIN], gc={"keep": 1}, registry=front.before(paper.catalog["registry"]))
    deleting, process = front.hold("DELETE"), paper.start("gc", "--apply")
    until(deleting.reached.is_set)
    process.send_signal(signal.SIGINT)
    assert paper.finish(process, 130).stderr == "imgctl: cancelled\n"


def test_a_blob_that_a_registry_lost_gets_no_advice_about_exports(ws, front, repo):
    (source := repo()).image("one")
    lost = front.on("GET .*/blobs/", Answer(404))
    said = ws.run("sync", front.before(source), repo(), status=1).stderr
    assert lost and "registry has lost blobs" in said and "export" not in said


def test_a_changed_mirror_is_noticed(paper, repo):
    paper.set(images=[PLAIN], mirror=repo().name)
    paper.run("lock")
    paper.set(mirror=repo().name)
    assert paper.one("lock", "--check", status=1)["state"] == "unmirrored"
    said = paper.run("build", PLAIN, status=2).stderr
    assert "the mirror lacks" in said and "is gone" not in said
    paper.run("lock")
    paper.run("lock", "--check")
    assert Repository(
        f"{paper.catalog['mirror']}/{paper.catalog['bases']['debian'].split('/', 1)[1]}"
    ).tags()


def test_a_proxys_password_reaches_no_log_result_or_page(quick, imgd):
    """Nothing connects to the proxy: it is never used for loopback."""
    name, password = f"{PLAIN}-note", unique("p%40ss")
    quick.env["http_proxy"] = f"http://user:{password}@127.0.0.1:9"
    quick.component(
        "note", f'echo "via $http_proxy"; echo "${{http_proxy#*r:}}"; false # {unique()}'
    )
    daemon = imgd(quick)
    done = quick.run("build", "-v", name, status=1)
    logs = [path.read_bytes() for path in (quick.path / ".imgd/state").rglob("*") if path.is_file()]
    page = daemon.get(f"/jobs/1/{name}")
    assert "via http://user:***@127.0.0.1:9" in page
    assert not any(password.encode() in text for text in [*logs, (done.stderr + page).encode()])
