"""Refusals that name their real cause, and logs that hold no credential."""

import signal

import pytest

from support.cases import repeats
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


@pytest.mark.parametrize(
    "text, said",
    [
        ("images:\n\xa0\xa0- a-linux-jammy\n", ":2: a no-break space"),
        ("```yaml\nimages: []\n```\n", ":1: a Markdown fence"),
        ("images:\n<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> x\n", ":2: it has git's conflict"),
        *repeats(
            ("images:\n  -\xa0a-linux-jammy\n", ":2: a no-break space"),
            ("version: 1\nregistry:\xa0a.example\nlabels: [x]\n", ":2: a no-break space"),
            ("defaults: {pip: [a,\xa0b]}\n", ":1: a no-break space"),
            ("images:\n  - a-linux-jammy\u200b\n", ":2: a no-break space or its like (U+200B)"),
            (
                "images:\n  - name: a-linux-jammy\n\xa0\xa0\xa0\xa0with: [db]\n",
                ":3: a no-break space",
            ),
            ("images:\n  - a-linux-jammy\n```\n", ":3: a Markdown fence"),
        ),
    ],
)
def test_what_pasting_or_merging_left_in_a_catalog_is_named(ws, text, said):
    ws.write("images/catalog.yaml", text)
    assert said in ws.run("list", status=2).stderr


def test_a_no_break_space_in_a_value_or_a_comment_stays(paper, tmp_path):
    with (paper.path / "images/catalog.yaml").open("a") as catalog:
        catalog.write("# a\xa0note\ndefaults: {env: {A: 10\xa0GB, B: '\xa0'}}\n")
    paper.run("render", PLAIN, "-o", tmp_path / "out")
    assert "10\xa0GB" in (tmp_path / "out/Dockerfile").read_text()


def test_list_marks_the_names_that_cannot_be_built(ws):
    names = [PLAIN, "t-linux-jammy-cuda11.8-gcc13"]
    ws.set(images=names)
    done = ws.run("list")
    assert done.stdout.split() == names
    assert f"{names[1]}  (incompatible: gcc-too-new)" in done.stderr and PLAIN not in done.stderr


def test_plan_says_each_kind_of_warning_once(paper):
    names = [f"t{number}-linux-bookworm" for number in range(7)]
    paper.set(images=names, defaults={"env": {"A_TOKEN": "a" * 20, "B_PASSWORD": "b" * 20}})
    done = paper.run("-q", "--json", "plan")
    assert done.stderr.count("warning:") == 1 and "13 more" in done.stderr
    assert all(name in done.stderr for name in names) and done.stdout.count("like a secret") == 14


def test_options_after_two_dashes_are_the_commands(ws, small_base):
    assert ws.run("shell", small_base, "--", "echo", "--json").stdout == "--json\n"
    assert ws.run("shell", "--bad", small_base, "--", "echo", "--json", status=2).stdout == ""
