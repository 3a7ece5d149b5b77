"""What an entry asks for is in the image, is locked, and outlives its servers."""

import difflib
import gzip
import json
import tempfile

import pytest

from support.cases import repeats, sampled
from support.oci import Repository
from support.servers import Channel, Index, sha256
from support.stack import BUILD_SETTINGS, REGISTRY, ROOT, docker, inside, make_bases, sh, unique

NAME = "t-linux-bookworm"
PY = "t-linux-bookworm-py3.11"
LOCK = "images/catalog.lock.json"
OFFLINE = {**BUILD_SETTINGS, "network": "none"}


def packages_of(ws, image):
    return {each["purl"] for each in json.loads(ws.run("inventory", image).stdout)["components"]}


def everything_stored(*folders):
    for folder in folders:
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            data = file.read_bytes()
            yield file, gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data


@pytest.fixture
def index(later):
    return later(Index())


@pytest.mark.parametrize(
    "how, prefix",
    [("unlocked", "/opt/venv"), *repeats(("locked", "/opt/conda"), ("unlocked", "/opt/conda"))],
)
def test_one_entry_gives_a_routine_image_and_keeps_the_password(
    own_apt, apt, later, registry, tmp_path, request, how, prefix
):
    ws, password, store = own_apt, unique("sesame"), registry()
    index = later(Index(login=("ci", password)))
    index.add("app", "1.0", "helper; extra == 'more'")
    index.add("helper", "2.0")
    index.add("helper", "3.0")
    apt.add("libtool", "1:1.0+a")
    apt.add("tool", "1.0", "libtool")
    (ws.home / ".netrc").write_text(index.netrc())
    ws.write(
        "requirements.txt",
        "\ufeff# ours\r\n-r ci/more.txt  # theirs\r\nabsent; python_version < '3'\r\n",
    )
    ws.write("ci/more.txt", "-c limits.txt\r\napp[more] \\\r\n  ==1.*\r\n")
    ws.write("ci/limits.txt", "helper<3\r\n")
    ws.write("start.sh", '#!/bin/sh\r\nexport STARTED=yes\r\nexec "$@"\r\n')
    entry = {
        "name": PY,
        "apt": ["tool=1.*"],
        "requirements": "requirements.txt",
        "pip_index": f"{index.url}/simple",
        "secrets": {"netrc": {"file": "~/.netrc"}},
        "user": {"name": "dev", "uid": 2000},
        "workdir": '/work $HOME "é"',
        "files": {"/usr/local/bin/start": "start.sh"},
        "entrypoint": ["/usr/local/bin/start"],
        "run": [f"cat /run/secrets/netrc; touch {prefix}/from-run"],
    }
    if prefix == "/opt/conda":
        request.getfixturevalue("near_conda")
    else:
        entry["python_from"] = "distribution"
        apt.add("python3.11-dev", "1")  # Nothing is compiled, and the base has the rest of Python.
        ws.start_from(apt.serve(request.getfixturevalue("workshop_base")))
    ws.set(images=[entry], registry=f"{store.host}/ci")
    said = ""
    if how == "locked":
        ws.set(pin_packages=True, mirror=f"{store.host}/mirror")
        said = ws.run("-v", "lock").stderr
        assert (
            index.host not in (ws.path / LOCK).read_text()
            and apt.host not in (ws.path / LOCK).read_text()
        )
        ws.set(build=OFFLINE)
    done = ws.run("--json", "-v", "build", "--push", PY)
    (image,) = json.loads(done.stdout)["images"]
    assert {"id": "packages", "status": "passed"}.items() <= next(
        c for c in image["checks"] if c["id"] == "packages"
    ).items()

    script = (
        f"echo $STARTED $(id -un) $(id -u) $(cat /versions/libtool); pwd; touch mine {prefix}/from-run;"
        "python -c 'import app, helper; print(helper.VERSION)'; find /run/secrets /solved -type f 2>/dev/null || true"
    )
    printed = docker("run", "--rm", "--network=none", image["id"], "sh", "-ec", script)
    assert printed.splitlines() == ["yes dev 2000 1:1.0+a", entry["workdir"], "2.0"]

    (ws.home / ".netrc").unlink()
    assert password not in said + done.stdout + done.stderr + docker(
        "history", "--no-trunc", image["id"]
    )
    assert not [file for file, data in everything_stored(tmp_path) if password.encode() in data]


def test_the_mirror_carries_a_base_and_its_packages_over_an_air_gap(own_apt, apt, repo):
    ws, upstream = own_apt, Repository(own_apt.catalog["bases"]["debian"])
    apt.add("tool", "1.0")
    ws.set(images=[{"name": NAME, "apt": ["tool"]}], pin_packages=True, mirror=repo().name)
    ws.run("lock")
    ws.run("sync", "mirror", "oci-archive:inputs.tar")
    ws.run("sync", "oci-archive:inputs.tar", inner := repo())
    upstream.delete("12")
    apt.files.clear()
    ws.set(mirror=inner.name, build=OFFLINE)
    (base,) = ws.json("bases")["bases"]
    assert (base["state"], base["mirrored"]) == ("gone", True)
    assert inside(ws.one("build", NAME)["id"], "cat /versions/tool") == "1.0"


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_a_locked_commit_builds_on_an_empty_engine_across_an_air_gap(
    own_apt, apt, index, later, registry, tmp_path
):
    ws, near, far = own_apt, registry(), registry()
    channel = later(Channel())
    channel.add("data", "1.0")
    apt.add("tool", "1.0")
    index.add("app", "1.0")
    ws.write(
        "ci/environment.yml",
        f"name: x\r\nchannels: [{channel.url}/team]\r\ndependencies:\r\n- data=1\r\n- pip:\r\n  - -r more.txt\r\nvariables: {{A: b}}\r\n",
    )
    ws.write("ci/more.txt", "app\n")
    entry = {
        "name": f"{PY}-ninja",
        "apt": ["tool"],
        "environment": "ci/environment.yml",
        "pip_index": f"{index.url}/simple",
    }
    ws.set(images=[entry], pin_packages=True)
    ws.run("lock")
    first = ws.one("build", "--all")
    before = packages_of(ws, first["id"])

    # A mirror that comes later gets the files that are locked already.
    ws.set(mirror=f"{near.host}/mirror")
    assert ws.one("lock", "--check", status=1)["state"] == "unmirrored"
    ws.run("lock")
    ws.run("lock", "--check")
    ws.run("sync", "mirror", f"oci-archive:{tmp_path}/inputs.tar")
    for server in (near, apt, index, channel):
        server.stop()
    ws.run("sync", f"oci-archive:{tmp_path}/inputs.tar", f"{far.host}/inside")
    ws.set(mirror=f"{far.host}/inside", build=OFFLINE)
    commit = ws.commit()
    (ws.path / "ci/more.txt").unlink()

    folder = tempfile.mkdtemp(prefix="imgctl-stack.", dir="/var/tmp")
    try:
        sh(ROOT / "scripts/stack", "start", folder)
        ws.env["DOCKER_HOST"] = f"unix://{folder}/docker.sock"
        again = ws.one("build", "--all", "--rev", commit)
        assert again["key"] == first["key"] and packages_of(ws, again["id"]) == before
        assert {"pkg:pypi/app@1.0", "pkg:conda/data@1.0"} <= before
        script = "echo $A; cat /opt/conda/conda-meta/data-*.json"
        printed = docker(
            "run", "--rm", "--network=none", again["id"], "sh", "-c", script, env=ws.env
        )
        assert printed.startswith("b\n") and f"{channel.url}/team/noarch/data" in printed
    finally:
        sh(ROOT / "scripts/stack", "remove", folder)


@pytest.mark.parametrize("builder", sampled(["auto", "classic"], "auto"))
def test_a_lock_is_followed_until_it_is_stale_and_then_moves_no_more_than_it_must(
    own_apt, apt, builder
):
    ws = own_apt
    apt.add("one", "1.0")
    apt.add("two", "1.0")
    images = [
        {"name": NAME, "apt": ["one"]},
        {"name": f"u{NAME}", "apt": ["one"], "env": {"A": "b"}},
    ]
    ws.set(images=images, pin_packages=True, build={**BUILD_SETTINGS, "builder": builder})
    assert [p["rule"] for p in ws.one("plan", NAME)["problems"]] == ["unlocked"]
    ws.run("lock")
    assert len(apt.seen("/Packages$")) == 1, "two images that ask the same are solved once"
    before, key = (ws.path / LOCK).read_text(), ws.one("plan", NAME)["key"]

    apt.add("one", "2.0")
    assert inside(ws.one("build", NAME)["id"], "cat /versions/one") == "1.0"
    assert len(apt.seen("/Packages$")) == 1, "a build solves nothing"

    ws.set(images=[{"name": NAME, "apt": ["one", "two"]}, images[1]])
    assert "run 'imgctl lock'" in ws.one("plan", NAME, status=2)["error"]
    assert ws.by_name("state", "lock", "--check", status=1)[NAME] == "stale"
    ws.run("lock")
    assert (
        "one 2.0" not in (ws.path / LOCK).read_text() and "two 1.0" in (ws.path / LOCK).read_text()
    )

    ws.write(LOCK, before)
    ws.set(images=images)
    ws.run("lock", "--update")
    diff = difflib.ndiff(before.splitlines(), (ws.path / LOCK).read_text().splitlines())
    assert [line.split()[:3] for line in diff if line[0] in "+-"] == [
        ["-", '"one', "1.0"],
        ["+", '"one', "2.0"],
    ]
    assert ws.one("plan", NAME)["key"] != key


@pytest.mark.parametrize("kind", sampled(["apt", "conda", "pip"], "apt"))
def test_a_file_with_another_hash_is_refused_and_one_that_is_gone_is_no_verdict(
    own_apt, apt, index, later, request, kind
):
    if kind != "apt":
        request.getfixturevalue("near_conda")
    server = {"apt": apt, "pip": index, "conda": later(Channel())}[kind]
    name = unique()
    server.add(name, "1.0")
    entry = {
        "name": NAME if kind == "apt" else PY,
        kind: [name],
        "pip_index": f"{index.url}/simple",
    }
    if kind == "conda":
        entry["conda_channels"] = [f"{server.url}/team"]
    own_apt.set(images=[entry], pin_packages=True)
    own_apt.run("lock")
    ((path, data),) = server.files.items()
    server.files[path] = data + b"\0"
    assert (
        "does not have the SHA-256" in own_apt.one("build", "--all", "--rebuild", status=1)["error"]
    )
    del server.files[path]
    image = own_apt.one("build", "--all", "--rebuild", status=3)
    assert image["verdict"] is None and "imgctl update" in image["error"]


CONFLICTS = {
    "apt": ({"apt": ["needy"]}, "needy : Depends: absent"),
    "pip": ({"pip": ["needy", "other==2"]}, "needy 1 depends on other==1"),
    "pip over conda": ({"conda": ["pip"], "pip": ["pip==0.1"]}, "pip==0.1"),
    "conda": ({"conda": ["python=3.12"]}, "python =3.1"),
}


@pytest.mark.parametrize("case", sampled(CONFLICTS, "apt"))
@pytest.mark.parametrize("verb", sampled(["lock", "build"], "lock"))
def test_a_conflict_is_explained_by_its_solver(own_apt, apt, index, case, verb, request):
    fields, explanation = CONFLICTS[case]
    if case.startswith("pip"):
        request.getfixturevalue("near_conda")
    apt.add("needy", "1", "absent")
    for package in (["needy", "1", "other==1"], ["other", "1"], ["other", "2"], ["pip", "0.1"]):
        index.add(*package)
    entry = {"name": NAME if case == "apt" else PY, "pip_index": f"{index.url}/simple", **fields}
    own_apt.set(images=[entry], pin_packages=verb == "lock")
    assert explanation in own_apt.one(verb, *["--all"] * (verb == "build"), status=2)["error"]


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_an_index_that_refuses_the_login_is_no_conflict(quick, later):
    index = later(Index(login=("ci", "sesame")))
    quick.set(images=[{"name": PY, "pip": [unique()], "pip_index": f"{index.url}/simple"}])
    assert "refuses the login" in quick.one("build", "--all", status=3)["error"]


def test_a_package_that_a_command_removes_fails_the_image(own_apt, apt):
    apt.add("tool", "1.0")
    own_apt.set(images=[{"name": NAME, "apt": ["tool"], "run": ["dpkg -r tool"]}])
    assert "the apt package tool is missing" in own_apt.one("build", NAME, status=1)["error"]


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_packages_that_a_command_removes_are_missed(own_apt, apt, index):
    apt.add("tool", "1.0")
    apt.add("real", "1.0", Provides="virtual")
    index.add("app", "1.0")
    remove = "dpkg -r tool; pip uninstall -y app; rm /opt/conda/conda-meta/six-*.json"
    entry = {
        "name": PY,
        "apt": ["tool", "virtual"],
        "conda": ["six"],
        "pip": ["app==1.0"],
        "run": [remove],
    }
    own_apt.set(images=[{**entry, "pip_index": f"{index.url}/simple", "user": "root"}])
    checks = {check["id"]: check for check in own_apt.one("build", "--all", status=1)["checks"]}
    found = [finding["found"] for finding in checks["packages"]["findings"]]
    assert len(found) == 3 and all(
        name in text for name, text in zip(["tool", "six", "app==1.0"], found, strict=True)
    )
    assert checks["user"]["status"] == "passed"


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_hashes_local_wheels_urls_and_source_packages_are_locked(quick, index):
    hashed = sha256(index.add("hashed", "1.0"))
    quick.write("wheels/near-1.0-py3-none-any.whl", index.add("near", "1.0"))
    quick.write("links/linked-1.0-py3-none-any.whl", index.add("linked", "1.0"))
    del index.files["files/linked-1.0-py3-none-any.whl"]
    index.add("direct", "1.0")
    quick.write(
        "hashed.txt",
        f"--extra-index-url {index.url}/simple\nhashed==1.0 \\\n  --hash=sha256:{hashed}\n",
    )
    wanted = [
        "./wheels/near-1.0-py3-none-any.whl",
        "-f links",
        "linked",
        f"direct @ {index.url}/files/direct-1.0-py3-none-any.whl",
        "docopt==0.6.2",
    ]
    quick.set(
        images=[{"name": NAME, "requirements": ["hashed.txt"], "pip": wanted}],
        pin_packages=True,
        mirror=f"{REGISTRY}/{unique()}",
    )
    quick.run("lock")
    assert '"setuptools ' in json.dumps(
        json.loads((quick.path / LOCK).read_text())["package_sets"]["entry-pip"]["pip-2-build"]
    )
    quick.set(build=OFFLINE)
    inside(
        quick.one("build", "--all")["id"], "python -c 'import hashed, near, linked, direct, docopt'"
    )


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_a_component_of_ones_own_is_locked_and_gets_secrets(own_apt, apt, index):
    ws = own_apt
    apt.add("tool", "1.0")
    apt.add("builder", "1.0", "leftover")
    apt.add("leftover", "1.0")
    index.add("app", "1.0")
    script = f"apt-get update\napt-get install -y tool builder\napt-get purge -y --auto-remove builder\n/opt/conda/bin/pip -q install -i {index.url}/simple app\nwc -c </run/secrets/token >/length"
    ws.component("theirs", script, late=True)
    ws.env["CI_TOKEN"] = "sesame"
    entry = {"name": f"{PY}-theirs", "secrets": {"token": {"env": "CI_TOKEN"}}}
    ws.set(images=[entry], pin_packages=True)
    ws.run("lock")
    apt.add("tool", "2.0")
    index.add("app", "2.0")
    script = "cat /versions/* /length; python -c 'import app; print(app.VERSION)'"
    assert inside(ws.one("build", "--all")["id"], script) == "1.06\n1.0"


@pytest.mark.thorough
def test_a_rendered_context_builds_with_plain_docker(own_apt, apt):
    apt.add("tool", "1.0")
    own_apt.write("extra.list", apt.source)
    own_apt.write("tree/inner/file", "text")
    files = {"/etc/apt/sources.list": "extra.list", "/var/lib/jenkins/tree": "tree"}
    own_apt.set(images=[{"name": NAME, "apt": ["tool"], "files": files}], pin_packages=True)
    own_apt.run("lock")
    command = own_apt.json("render", NAME, "-o", "context")["command"]
    sh("sh", "-c", command, cwd=own_apt.path, env={**own_apt.env, "DOCKER_BUILDKIT": "0"})
    assert inside(NAME, "cat /versions/tool; stat -c %U ~/tree/inner/file") == "1.0jenkins"


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_each_index_gives_its_own_solution_and_a_mirror_of_it_serves_the_lock(quick, index, later):
    other, name = later(Index()), unique()
    index.add(name, "1.0+cpu")
    other.add(name, "1.0+cu124")
    entries = [
        {"name": image, "pip": [name], "pip_index": f"{server.url}/simple"}
        for image, server in [(PY, index), (f"u{PY}", other)]
    ]
    quick.set(images=entries, pin_packages=True)
    quick.run("lock")
    assert all(
        f"{name} 1.0+{build} " in (quick.path / LOCK).read_text() for build in ("cpu", "cu124")
    )

    other.files.update(index.files)
    quick.set(images=[{**entries[0], "pip_index": f"{other.url}/simple"}])
    assert (
        inside(quick.one("build", PY)["id"], f"python -c 'import {name} as a; print(a.VERSION)'")
        == "1.0+cpu"
    )
    quick.set(images=[{**entries[0], "pip_index": f"{other.url}/nightly"}])
    assert "stale" in quick.one("plan", status=2)["error"]


@pytest.mark.thorough
@pytest.mark.parametrize("locked", [True, False])
@pytest.mark.usefixtures("near_conda")
def test_a_secret_in_a_url_stays_as_it_was_written(quick, later, locked):
    token = quick.env["CI_TOKEN"] = unique("sesame")
    index = later(Index(login=("ci", token)))
    index.files[f"{token}/direct-1.0+a-py3-none-any.whl"] = index.add("direct", "1.0+a")
    index.add("listed", "1.0")
    index.add(plain := unique(), "1.0")
    url = f"http://ci:${{TOKEN}}@{index.host}"
    quick.write(
        "requirements.txt",
        f"--pre --extra-index-url {url}/simple\nlisted\ndirect @ {url}/${{TOKEN}}/direct-1.0%2Ba-py3-none-any.whl\n",
    )
    entry = {
        "name": PY,
        "requirements": "requirements.txt",
        "pip": [plain],
        "pip_index": f"{url}/simple",
    }
    quick.set(images=[{**entry, "secrets": {"TOKEN": {"env": "CI_TOKEN"}}}], pin_packages=locked)
    quick.run("lock")
    image = quick.one("build", PY)
    notes = inside(
        image["id"],
        "python -c 'import direct, listed' && cat /opt/conda/lib/*/site-packages/direct-*/direct_url.json",
    )
    assert "direct-1.0" in notes and token not in notes + (quick.path / LOCK).read_text()
    assert not [file for file, data in everything_stored(quick.home) if token.encode() in data]


@pytest.mark.thorough
@pytest.mark.usefixtures("near_conda")
def test_the_daemon_builds_with_the_files_and_secrets_of_the_entry(quick, imgd, later, tmp_path):
    index = later(Index(login=("ci", password := unique("sesame"))))
    index.add("app", "1.0")
    netrc = quick.write("private/netrc", index.netrc())
    quick.write("requirements.txt", "-r ci/more.txt")
    quick.write("ci/more.txt", "app")
    quick.write("ci/note", "text")
    entry = {
        "name": PY,
        "requirements": "requirements.txt",
        "pip_index": f"{index.url}/simple",
        "secrets": {"netrc": {"file": "private/netrc"}},
        "files": {"/note": "ci/note"},
    }
    quick.set(images=[entry], pin_packages=True)
    quick.run("lock")
    daemon = imgd(quick)
    image = quick.one("build", PY)
    assert [job["state"] for job in daemon.get("/v1/jobs")["jobs"]] == ["done"]
    assert inside(image["id"], "python -c 'import app' && cat /note") == "text"
    stored = everything_stored(tmp_path)
    assert [file for file, data in stored if password.encode() in data] == [netrc]


def test_an_environment_file_is_solved_for_the_images_cuda_and_its_gpu_builds(
    quick, small_base, repo, later
):
    channel = later(Channel())
    # Nothing is built, so this Python need not run.
    channel.add("python", "3.11", "pip", more={"bin/python": ""})
    for name, version in ("pip", "1"), ("cuda-version", "12.4"), ("cuda-version", "13.0"):
        channel.add(name, version)
    channel.add("pytorch", "1", "__cuda", "cuda-version 12.*", build="cuda124")
    channel.add("pytorch", "2", "__cuda", "cuda-version 13.*", build="cuda130")
    channel.add("pytorch", "3", build="cpu")
    quick.write("env.yml", f"channels: [{channel.url}/team, nodefaults]\ndependencies: [pytorch]\n")
    sh("crane", "copy", small_base, f"{(cuda := repo('cuda'))}:12.4.1-devel-debian12")
    quick.set(
        bases={**quick.catalog["bases"], "cuda": cuda.name},
        images=[{"name": f"{PY}-cuda12.4", "environment": "env.yml"}],
        pin_packages=True,
    )
    quick.run("lock")
    assert "pytorch-1-cuda124" in (quick.path / LOCK).read_text()


@pytest.mark.slow
def test_conda_takes_the_gpu_build_where_there_is_no_gpu(ws):
    ws.set(
        images=[{"name": "t-linux-bookworm-cuda12.4-py3.11", "conda": ["pytorch"]}],
        pin_packages=True,
        bases=make_bases("12.4", "9"),
        build=BUILD_SETTINGS,
    )
    ws.run("lock")
    assert '"cuda-version 12.' in (ws.path / LOCK).read_text()
    image = ws.one("build", "--all")
    cuda = inside(image["id"], "python -c 'import torch; print(torch.version.cuda)'")
    print("PyTorch was built for CUDA", cuda)
    assert cuda.startswith("12.")
