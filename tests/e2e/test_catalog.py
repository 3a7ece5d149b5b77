"""The commands that look after a catalog, and files as people save them."""

import json
import re

import jsonschema
import pytest
import yaml

from support.cases import repeats
from support.stack import REGISTRY, ROOT, sh, unique

A, B = "a-linux-jammy-cuda11.8-py3.10", "b-linux-jammy-cuda12.4-py3.10"


@pytest.fixture
def upstream(ws, repo):
    cuda, other = repo("cuda"), repo("other")
    for version in ("11.8.0", "12.4.0", "12.6.0"):
        cuda.image(f"{version}-devel-ubuntu22.04")
    other.image("22.04")
    ws.set(
        registry=f"{REGISTRY}/{unique()}",
        images=[A, B],
        bases={"cuda": cuda.name, "ubuntu": other.name, "micromamba": f"{other}:22.04"},
    )
    return cuda


def test_a_lock_holds_until_it_is_updated(ws, upstream, front):
    lock = ws.path / "images/catalog.lock.json"
    ws.run("lock", "--check", status=1)
    assert not lock.exists() and ws.by_name("state", "lock") == {A: "added", B: "added"}
    text, keys = lock.read_text(), ws.by_name("key", "plan")
    ws.run("lock", "--check")
    upstream.image("12.4.1-devel-ubuntu22.04")
    upstream.image("11.8.0-devel-ubuntu22.04")
    assert ws.by_name("state", "lock") == {A: "moved", B: "current"} and lock.read_text() == text
    assert ws.by_name("key", "plan") == keys
    upstream.delete("12.4.0-devel-ubuntu22.04")
    assert ws.by_name("state", "lock", "--check", status=1) == {A: "moved", B: "gone"}
    assert ws.by_name("state", "lock", "--update", "b-*") == {A: "moved", B: "updated"}
    assert ws.json("resolve", B)["base"]["ref"].endswith(":12.4.1-devel-ubuntu22.04")
    ws.write("images/catalog.lock.json", "\ufeff" + lock.read_text().replace("\n", " \r\n"))
    assert ws.by_name("key", "plan")[A] == keys[A]
    ws.write("images/catalog.lock.json", '{"version": 4, "images": {}}')
    assert "newer imgctl" in ws.run("plan", status=2).stderr


@pytest.mark.thorough
def test_a_plan_of_what_is_published_asks_only_for_tag_lists(quick, front, engine):
    quick.set(
        images=["t-linux-bookworm"],
        registry=quick.catalog["registry"].replace(REGISTRY, front.host),
    )
    quick.run("lock")
    quick.run("build", "--push", "--all")
    front.requests.clear(), engine.requests.clear()
    assert quick.one("plan")["reason"] == "up to date"
    assert len(front.requests) == len(front.seen("tags/list")) == 1 and not engine.requests
    assert quick.json("matrix", "--format=gitlab", "--changed")["jobs"] == []


def test_since_lists_what_a_change_affects(ws, upstream):
    ws.component("tool", "true")
    ws.set(images=[A, B, "c-linux-jammy-tool"])
    start = ws.commit()
    ws.write("README.md", "words")
    assert ws.by_name("reason", "plan", "--since", start) == {}
    ws.component("tool", "false")
    ws.set(
        images=[A, {"name": B, "waive": {"driver": "known"}}, "c-linux-jammy-tool", "d-linux-jammy"]
    )
    assert ws.by_name("reason", "plan", "--since", start) == {
        B: "checks changed",
        "c-linux-jammy-tool": "component tool changed",
        "d-linux-jammy": "new",
    }
    assert set(ws.by_name("key", "plan", "--rev", start)) == {A, B, "c-linux-jammy-tool"}
    assert "nonsense" in ws.run("plan", "--since", "nonsense", status=2).stderr


def test_bump_changes_only_versions(ws, upstream):
    before = (
        "\ufeff"
        + yaml.safe_dump({**ws.catalog, "images": None})
        .replace("images: null\n", "")
        .replace("\n", "\r\n")
        + (
            "images:   # é cuda12.4 stays in a comment\r\n"
            "  - 'a-linux-jammy-cuda12.4-py3.10'\r\n"
            "  - {name: b-linux-jammy-cuda12.4-rocmless, cuda: 12.4.0}\r\n"
            "  - name: c-linux-jammy-cuda{v}-gcc{g}\r\n"
            "    matrix: {v: [11.8,   12.4], g: [11, 12.4]}\r\n"
            '    exclude: [{v: 11.8, g: 12.4}, {v: "12.4", g: 11}]\r\n'
            "labels: [rocmless]\r\n"
        )
    )
    file = ws.write("images/catalog.yaml", before)
    ws.run("lock")
    assert (
        "Nothing was written" in ws.run("bump", "cuda", "12.4", "12.6", "--dry-run").stdout
        and file.read_bytes().decode() == before
    )
    ws.run("bump", "cuda", "12.4", "12.6")
    after = (
        before.replace("cuda12.4-", "cuda12.6-")
        .replace("12.4.0}", "12.6}")
        .replace("   12.4]", "   12.6]")
        .replace('"12.4"', '"12.6"')
    )
    assert file.read_bytes().decode() == after
    ws.run("lock", "--check")
    assert "gcc 15 is too new" in ws.run("bump", "gcc", "12.4", "15", "--dry-run", status=2).stderr
    assert (
        "nothing in the catalog has cuda 9.2"
        in ws.run("bump", "cuda", "9.2", "10.0", status=2).stderr
    )


def test_a_bump_that_would_list_a_name_twice_changes_nothing(ws, upstream):
    ws.set(images=[A, A.replace("3.10", "3.12")])
    assert "listed twice" in ws.run("bump", "py", "3.10", "3.12", status=2).stderr
    assert A in ws.by_name("name", "list")


def test_each_scheduler_gets_a_build_and_then_a_gpu_test(ws, upstream, tmp_path):
    ws.set(images=[A, "c-linux-jammy"])
    text = {
        form: ws.run("matrix", "--format", form).stdout
        for form in ("github", "gitlab", "circleci", "kubernetes")
    }
    (tmp_path / "images.yml").write_text(text["github"])
    sh(
        "actionlint",
        "-ignore",
        'label "gpu" is unknown',
        tmp_path / "images.yml",
        ROOT / "images/examples/github-workflow.yml",
    )
    build, test, plain = yaml.safe_load(text["github"])["jobs"].items()
    assert test[1]["needs"] == build[0] and "needs" not in plain[1]
    assert test[1]["steps"][-1]["run"] == f"imgctl build --push --gpu=required --no-build {A}"
    assert yaml.safe_load(text["gitlab"])[test[0]]["needs"] == [build[0]]
    assert yaml.safe_load(text["circleci"])["workflows"]["images"]["jobs"][1] == {
        test[0]: {"requires": [build[0]]}
    }
    pods = [job["spec"]["template"]["spec"] for job in yaml.safe_load_all(text["kubernetes"])]
    assert "--gpu-pod=nvidia.com/gpu" in pods[1]["containers"][0]["args"]
    assert ["docker.sock" in str(pod) for pod in pods] == [True, False, True]
    moved = ws.run("matrix", "--format=kubernetes", "--workdir=/srv/ci").stdout
    assert moved.count("--directory=/srv/ci") == 4  # The GPU job waits for its build first.


def test_init_takes_a_list_as_people_keep_it(ws, tmp_path):
    names = ws.write(
        "names.txt",
        f'\ufeff# ours\r\n  "{A}",\r\n\r\n- ci-image:{B.upper()}\t\r\n{A}\r\nx-linux-jammy-asan\r\n',
    )
    assert (
        "unknown token 'asan'"
        in ws.run("-C", tmp_path / "new", "init", names, "--registry=example.com/ci").stdout
    )
    assert ws.run("list", "-C", tmp_path / "new").stdout.split() == [A, B, "x-linux-jammy-asan"]
    assert "exists already" in ws.run("init", status=2).stderr


CLEAN = "version: 1\nlabels: [x]\ndefaults:\n  with: [db]\nimages:\n  - a-linux-jammy-x\n  - name: b-linux-jammy-py{v}\n    matrix: {v: [3.10]}\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        json.dumps(yaml.safe_load(CLEAN.replace("3.10", "'3.10'")), indent="\t"),
        *repeats(
            CLEAN.replace("\n", "  \n").rstrip(),
            CLEAN.replace("a-linux-jammy-x", "' A-Linux-Jammy-X '")
            + "  -\nregistry:\nsync:\nbuild: {network: ~}\n",
            "---\n" + CLEAN.replace("version: 1", "version:\t1") + "---\n",
        ),
    ],
)
def test_a_catalog_as_people_save_it_reads_the_same(ws, text):
    ws.write("images/catalog.yaml", CLEAN)
    expected = ws.json("list")
    assert expected["images"][1]["python"] == "3.10"
    ws.write("images/catalog.yaml", text)
    assert ws.json("list") == expected


BOMB = "a: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"b{n}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
WRONG = {
    "\nregistri: x": ":2: unknown key 'registri'; the nearest known one is 'registry'",
    "images:\n  - name: a\n    Cuda: 1": ":3: unknown key 'Cuda'; the nearest known one is 'cuda'",
    "gpu: Required": ":1: gpu: 'Required' is not one of auto, required, off",
    "version: 2": ":1: version: '2' is not 1",
    "images: a": ":1: images: expected a list",
    "fleet: [{arch: sm_90}]": "'name' is missing",
    "registry: https://user:secret@example.com": "registry: '...' is not a registry path",
    "nightly: {max_age: soon}": "is not a time",
    "defaults: {env: {'A B': c}}": "'A B' is not a variable's name",
}
BEYOND_THE_SCHEMA = {
    "images:\n\t- a": ":2: .*a tab; indent with spaces",
    "gpu: off\ngpu: auto": ":2: the key 'gpu' is given twice",
    "images: [a,\n  A]": ":2: 'a' is listed twice",
    "images: [{name: 'a{v}', matrix: {v: [1]}, exclude: [{v: 2}]}]": "excludes nothing",
    "images: ['a{v}']": "no axis of its matrix",
    b"\n# caf\xe9": ":2: this is not UTF-8",
    BOMB: "past the limit",
    "[" * 100000: "limit of 32",
    "#" * (4 << 20) + "\n": "limit of 4 MiB",
    f"images: [{{name: 'x{{a}}-{{b}}', matrix: {{a: &n {list(range(101))}, b: *n}}}}]": "limit of 10,000",
}


REFUSED = [*WRONG.items(), *BEYOND_THE_SCHEMA.items()]


@pytest.mark.parametrize(
    "text, said",
    [*REFUSED[::3], *repeats(*REFUSED[1::3], *REFUSED[2::3])],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_catalog_is_refused_with_its_place(ws, text, said):
    ws.write("images/catalog.yaml", text)
    assert re.search("catalog.yaml.*" + said, ws.run("list", status=2).stderr)


def test_the_published_schema_agrees_with_the_parser(ws):
    validator = jsonschema.Draft7Validator(
        json.loads((ROOT / "images/catalog.schema.json").read_text())
    )
    good = [
        CLEAN,
        (ROOT / "images/catalog.yaml").read_text(),
        (ROOT / "images/examples/pytorch-2021.yaml").read_text(),
    ]
    for page in (ROOT / "docs").glob("*.md"):
        good += re.findall(r"```yaml\n# images/catalog.yaml\n(.*?)```", page.read_text(), re.S)
    for text in good:
        ws.write("images/catalog.yaml", text)
        ws.run("list")
        validator.validate(yaml.load(text, yaml.BaseLoader))
    assert not [text for text in WRONG if validator.is_valid(yaml.load(text, yaml.BaseLoader))]


@pytest.mark.parametrize(
    "config, status",
    [
        ('\ufeff{"auths": {\r\n\t"%s": {"auth": ""}}} \r\n', 0),
        (" \n", 0),
        ('{\n"auths": secret}', 2),
    ],
)
def test_dockers_config_as_people_save_it(ws, config, status):
    (ws.home / "config.json").write_text(config.replace("%s", REGISTRY))
    ws.set(registry=f"{REGISTRY}/ci")
    said = ws.run("doctor", status=3 if status else 0).stdout
    assert ("config.json:2: not JSON" in said) == bool(status) and "secret" not in said


def test_the_command_line(ws):
    assert re.fullmatch(
        r"imgctl \d+\.\d+\.\d+ \([0-9a-f]{12}(-dirty)?\)\n", ws.run("--version").stdout
    )
    assert (
        ws.run("--json", "-C.", "explain", A).stdout
        == ws.run("explain", A, "--directory", ".", "--json").stdout
    )
    assert "Examples:" in ws.run("help", "build").stdout
    assert ws.run("build", "--help").stdout == ws.run("help", "build").stdout
    for arguments, said in [
        (["biuld"], "the nearest is 'build'"),
        (["build"], "usage"),
        (["-j", "x", "build", A], "not a whole number"),
        (["build", "--gpu=yes", A], "not auto|required|off"),
        (["list", "z*"], "matches 'z*'"),
        (["explain", "--push", A], "--push"),
        (["-C", "/", "list"], "has no images/catalog.yaml"),
        (["build", "--push", A], "set `registry:`"),
    ]:
        assert said in json.dumps(ws.json(*arguments, status=2))
    assert ws.json("build", "--push", A, "nonsense", status=2)["images"][1]["verdict"] is None


def test_a_written_digest_never_moves_and_two_tags_of_one_image_are_both_mirrored(
    ws, upstream, repo
):
    tools = repo()
    pinned = tools.image("moving")["digest"]
    tools.image("one")
    tools.retag("one", "same")
    ws.write(
        "ci/Dockerfile",
        f"FROM {tools}:moving@{pinned}\nCOPY --from={tools}:one a a\nCOPY --from={tools}:same a a\n",
    )
    ws.set(images=[{"name": A, "dockerfile": "ci/Dockerfile"}], mirror=f"{REGISTRY}/{unique()}")
    ws.run("lock")
    tools.image("moving")
    ws.run("lock", "--check")
    assert [(base["state"], base["mirrored"]) for base in ws.json("bases")["bases"]] == [
        ("current", True)
    ] * 3


def test_a_users_gpu_check_gets_a_gpu_job(ws, upstream):
    ws.set(
        images=[{"name": "c-linux-jammy", "checks": [{"id": "mine", "run": "true", "gpu": True}]}]
    )
    assert [job["gpu"] for job in ws.json("matrix", "--format=github")["jobs"]] == [False, True]


def test_a_base_whose_cudnn_has_dropped_a_gpu_of_the_fleet_is_refused(ws, upstream):
    upstream.image("12.6.3-cudnn-devel-ubuntu22.04", env=["NV_CUDNN_VERSION=9.11.0.98-1"])
    name = "a-linux-jammy-cuda12.6-cudnn9"
    ws.set(fleet=[{"name": "t4", "arch": "sm_75"}])
    assert ws.one("plan", name)["action"] == "build"
    ws.set(fleet=[{"name": "v100", "arch": "sm_70"}])
    assert (
        "needs sm_75 or newer, and the fleet's 'v100'" in ws.one("plan", name, status=2)["reason"]
    )


@pytest.mark.parametrize(
    "machine, env, status",
    [({}, {}, 2), ({}, {"NVIDIA_DISABLE_REQUIRE": "true"}, 0), ({"attach": "cdi"}, {}, 0)],
)
def test_a_requirement_refuses_only_where_it_is_enforced(ws, upstream, machine, env, status):
    upstream.image("12.6.3-devel-ubuntu22.04", env=["NVIDIA_REQUIRE_CUDA=cuda>=12.6"])
    ws.set(fleet=[{"name": "old", "driver": "550.54", **machine}], defaults={"env": env})
    done = ws.run("plan", "a-linux-jammy-cuda12.6", status=status)
    assert ("does not meet cuda>=12.6" in done.stderr) == (not env)


def test_an_own_dockerfile_is_told_what_it_lacks(ws, upstream):
    name = "a-linux-jammy-cuda12.4-cudnn9"
    ws.set(images=[{"name": name, "dockerfile": "ci/Dockerfile"}])
    ws.write("ci/Dockerfile", f"ARG UNSET\nFROM {upstream}:${{UNSET}}\n")
    said = ws.run("plan", status=2).stderr
    assert "its Dockerfile must install that" in said and "${UNSET}: cannot find" in said
    assert ws.json("resolve", name)["cudnn_from"] == "Dockerfile"
