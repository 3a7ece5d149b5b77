"""A project's own lock file gives the image what that project's tool would install."""

import json
import os
import re
import shutil
import tarfile
import urllib.request

import pytest
import yaml

from support.bases import installing, shared_base
from support.cases import repeats
from support.osv import Osv
from support.projects import (
    Git,
    add_sdist,
    assert_has_just,
    assert_has_same_conda,
    installed_by,
    source,
    uv,
    write_all,
)
from support.proxy import Answer
from support.servers import Index, sha256
from support.stack import BUILD_SETTINGS, REGISTRY, inside, sh, unique

NAME = "p-linux-bookworm-py3.11"
slow, thorough = pytest.mark.slow, pytest.mark.thorough

MANIFEST = """
[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["plain", "special", "rawsrc", "old; python_version < '3.10'", "win; sys_platform == 'win32'", {more}]
optional-dependencies = {{ gpu = ["fast"], other = ["unwanted"] }}
[dependency-groups]
dev = ["devtool"]
train = ["trainer"]
[[tool.uv.index]]
url = "{first}/simple"
default = true
[[tool.uv.index]]
name = "second"
url = "{second}/simple"
explicit = true
[tool.uv.sources]
special = {{ index = "second" }}
{sources}
"""


@pytest.fixture
def project(quick, near_conda, later):
    """Both of its indexes have `special` 1, and the project takes the second's."""
    ws = quick
    ws.only_checks("imports")
    ws.set(pin_packages=True)
    ws.first, ws.second = later(Index()), later(Index())
    for name in "old win fast unwanted devtool trainer under beside hidden".split():
        ws.first.add(name, "1")
    ws.first.add("plain", "1", "under", "hidden; extra == 'more'")
    ws.first.add("special", "1", code="FROM = 'first'")
    ws.second.add("special", "1", code="FROM = 'second'")
    add_sdist(ws.first, "rawsrc", "1", source("rawsrc"))

    def lock(more="", sources=""):
        urls = {"first": ws.first.url, "second": ws.second.url}
        ws.write("app/pyproject.toml", MANIFEST.format(more=more, sources=sources, **urls))
        uv(ws.app, "lock")

    ws.app, ws.uv_lock = ws.path / "app", lock
    return ws


def synced(ws, *options):
    return installed_by(uv(ws.app, "sync", "--frozen", "--no-install-project", *options))


def refusal(ws, **entry):
    ws.set(images=[{"name": NAME, **entry}])
    return ws.one("lock", status=2)["detail"]


def test_a_uv_lock_gives_what_uv_sync_does_and_is_mirrored(project):
    ws = project
    ws.uv_lock()
    wanted = synced(ws, "--extra=gpu", "--no-default-groups", "--group=train")
    ws.first.add("plain", "2")
    chosen = {"file": "app/uv.lock", "extras": ["gpu"], "groups": ["train"]}
    ws.set(images=[{"name": NAME, "requirements": chosen}], mirror=f"{REGISTRY}/{unique()}")
    ws.run("lock")
    ws.first.files.clear()
    ws.second.files.clear()

    image = ws.one("build", NAME)
    assert_has_just(image["id"], wanted)
    said = inside(image["id"], "python -c 'import special; print(special.FROM)'; pip freeze")
    assert said.startswith("second") and "plain==1" in said and "warnings" not in image

    manifest = ws.app / "pyproject.toml"
    ws.write(
        "app/pyproject.toml",
        manifest.read_text().replace("\n", " # Why.\n") + "[tool.ruff]\na = 9\n",
    )
    ws.write("app/uv.lock", "\ufeff" + (ws.app / "uv.lock").read_text().replace("\n", "\r\n"))
    assert ws.one("plan", NAME)["key"] == image["key"]


@thorough
def test_a_stale_lock_is_refused_and_update_leaves_a_fresh_one(project):
    ws = project
    ws.uv_lock()
    ws.set(images=[{"name": NAME, "requirements": "app/uv.lock"}])
    ws.run("lock")
    ws.first.add("plain", "2")
    update = ws.one("update")
    assert update["state"] == "current" and update["left_alone"] == ["app/uv.lock"]
    assert "uv lock --upgrade" in update["summary"]

    manifest = ws.app / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace('"plain",', '"plain", "beside",'))
    assert "run 'imgctl lock'" in ws.run("build", NAME, status=2).stderr
    assert "app/uv.lock is stale; run 'uv lock'" in ws.one("lock", status=2)["detail"]


@thorough
@pytest.mark.parametrize("file", ["pyproject.toml", "uv.lock"])
def test_a_fix_moves_a_manifests_package_and_names_a_lock_that_holds_it(project, file):
    ws = project
    ws.uv_lock()
    ws.set(images=[{"name": NAME, "requirements": f"app/{file}"}], cooldown="3d", advisories="osv")
    osv = Osv(ws.path / "osv", "PyPI", "Debian:12")
    ws.run("lock")
    ws.first.add("under", "2")
    ws.first.add("plain", "2", "under")
    osv.add("PYSEC-1", "PyPI", "under", "fixed 2")
    update = ws.one("update", "--security", status=int(file == "uv.lock"))
    if file == "uv.lock":
        assert "app/uv.lock holds it" in update["unmended"][0]["reason"]
    else:
        assert [(each["package"], each["to"]) for each in update["changes"]] == [("under", "2")]


@thorough
@pytest.mark.parametrize("is_locked", [True, False])
def test_git_folders_and_urls_in_a_lock_and_lines_beside_it(
    project, small_base, later, tmp_path, is_locked
):
    ws = project
    ws.start_from(shared_base("git", small_base, installing("git")))
    git = later(Git(tmp_path / "git"))
    git.commit({f"inner/{path}": text for path, text in source("fromgit").items()})
    write_all(ws, "libs/near", source("near", "3", "beside"))
    ws.write("app/wheels/local-1-py3-none-any.whl", Index.add(later(Index()), "local", "1"))
    ws.second.add("direct", "1")
    direct = f"{ws.second.url}/files/direct-1-py3-none-any.whl"
    sources = f"""fromgit = {{ git = "{git.remote}", subdirectory = "inner" }}
        near = {{ path = "../libs/near", editable = true }}
        local = {{ path = "wheels/local-1-py3-none-any.whl" }}
        direct = {{ url = "{direct}" }}"""
    ws.uv_lock('"fromgit", "near", "local", "direct"', sources)
    wanted = synced(ws)
    git.commit({"inner/backend.py": "raise SystemExit('the branch has moved on')"})
    ws.first.add("plain", "2")
    ws.first.add("added", "1", "plain[more]")
    entry = {"requirements": "app/uv.lock", "pip": ["added"], "pip_index": f"{ws.first.url}/simple"}
    ws.set(images=[{"name": NAME, **entry}], pin_packages=is_locked)
    if is_locked:
        ws.run("lock")
    image = ws.one("build", NAME)["id"]
    assert_has_just(image, {**wanted, "added": "1", "hidden": "1"})
    assert f"direct @ {direct}" in inside(image, "pip freeze")


@thorough
@pytest.mark.parametrize("file", ["pylock.toml", "pyproject.toml", "uv.lock"])
def test_each_of_uvs_files_alone(project, file):
    ws = project
    ws.uv_lock()
    uv(ws.app, "export", "--format=pylock.toml", "--no-dev", "--extra=gpu", "-o", "pylock.toml")
    wanted = synced(ws, "--no-dev", "--extra=gpu")
    ws.write(f"alone/{file}", (ws.app / file).read_text())
    choices = {} if file == "pylock.toml" else {"extras": ["gpu"], "groups": []}
    ws.set(images=[{"name": NAME, "requirements": {"file": f"alone/{file}", **choices}}])
    ws.run("lock")
    image = ws.one("build", NAME)["id"]
    assert_has_just(image, wanted)
    assert inside(image, "python -c 'import special; print(special.FROM)'") == "second"

    ws.first.add("plain", "2")
    moved = [each["package"] for each in ws.one("update", "--dry-run")["changes"]]
    assert ("plain" in moved) == (file == "pyproject.toml")


@thorough
@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('">=3.9"', '">=3.12"', "Python requirement: `>=3.12`"),
        ("plain-1-py3-none-any", "plain-1-py3-none-win_amd64", "plain"),
        ('lock-version = "1.0"', "lock-version = ", "TOML"),
    ],
)
def test_a_lock_for_another_python_or_platform_is_refused(project, old, new, cause):
    ws = project
    ws.uv_lock()
    uv(ws.app, "export", "--format=pylock.toml", "-o", "pylock.toml")
    ws.write("app/pylock.toml", (ws.app / "pylock.toml").read_text().replace(old, new))
    assert cause in refusal(ws, requirements="app/pylock.toml")


@thorough
def test_a_stale_pylock_is_refused(project):
    ws = project
    ws.uv_lock()
    uv(ws.app, "export", "--format=pylock.toml", "-o", "pylock.toml")
    ws.uv_lock('"beside"')
    assert "stale: it lacks the beside" in refusal(ws, requirements="app/pylock.toml")


@thorough
def test_sources_and_their_tools_come_from_no_strangers_index(project, later):
    ws, stranger = project, later(Index())
    for index, word in ((ws.first, "ours"), (stranger, "theirs")):
        index.add("tool", "1" if word == "ours" else "9", code=f"FROM = {word!r}")
    add_sdist(
        ws.first, "made", "1", source("made", build="import tool; return tool.FROM", tools=["tool"])
    )
    add_sdist(stranger, "special", "1", source("special"))
    ws.uv_lock('"made"')
    entry = {"requirements": "app/uv.lock", "pip_index": f"{stranger.url}/simple"}
    assert "the lock has no source of special" in refusal(ws, **entry, compile=["special"])
    ws.set(images=[{"name": NAME, **entry}])
    ws.run("lock")
    assert (
        inside(ws.one("build", NAME)["id"], "python -c 'import made; print(made.BUILT)'") == "ours"
    )


@thorough
def test_a_secret_in_an_indexs_path_stays_out_of_the_lock(project):
    ws, token = project, "s3cr3t-0f-the-index"
    wheel = "plain-1-py3-none-any.whl"
    for name in (wheel, "under-1-py3-none-any.whl"):
        ws.first.files[f"{token}/{name}"] = ws.first.files.pop(f"files/{name}")
    ws.first.list_of = lambda path: Answer(
        body="".join(
            f'<a href="/{file}">{file.partition("/")[2]}</a>'
            for file in ws.first.files
            if file.startswith(path.rstrip("/") + "-")
        ).encode(),
        headers={"Content-Type": "text/html"},
    )
    ws.env["TOKEN"] = token
    ws.write("app/pyproject.toml", '[project]\nname = "a"\nversion = "1"\ndependencies = ["plain"]')
    entry = {"requirements": "app/pyproject.toml", "secrets": {"TOKEN": {"env": "TOKEN"}}}
    ws.set(images=[{"name": NAME, "pip_index": ws.first.url + "/${TOKEN}", **entry}])
    ws.run("lock")
    lock = (ws.path / "images/catalog.lock.json").read_text()
    assert token not in lock and f"${{TOKEN}}/{wheel}" in lock
    assert_has_just(ws.one("build", NAME)["id"], {"plain": "1", "under": "1"})


@thorough
def test_a_lock_of_dynamic_dependencies_is_not_taken_for_stale(project):
    ws = project
    files = source("app", "1", is_static=False)
    asked = "+ ''.join('Requires-Dist: ' + line for line in open('requirements.txt'))"
    files["backend.py"] = files["backend.py"].replace("+ ''", asked)
    files[
        "pyproject.toml"
    ] += f"""[project]\nname = "app"\nversion = "1"\ndynamic = ["dependencies"]
        requires-python = ">=3.11"\n[[tool.uv.index]]\nurl = "{ws.first.url}/simple"\ndefault = true"""
    write_all(ws, "app", {**files, "requirements.txt": "under\n"})
    uv(ws.app, "lock")
    ws.set(images=[{"name": NAME, "requirements": "app/uv.lock"}])
    ws.run("lock")
    ws.write("app/requirements.txt", "beside\n")
    assert "is stale; run 'uv lock'" in ws.one("lock", status=2)["detail"]


@thorough
def test_what_a_command_removes_of_a_lock_fails_the_check(project):
    project.uv_lock()
    entry = {"requirements": "app/uv.lock", "run": ["pip uninstall -qy under"]}
    project.set(images=[{"name": NAME, **entry}])
    assert "other versions: pip under 1" in project.one("build", NAME, status=1)["error"]


@pytest.mark.parametrize(
    "field, file, text, said",
    [
        ("requirements", "poetry.lock", "", "poetry export -o requirements.txt"),
        *repeats(
            ("requirements", "pdm.lock", "", "pdm export -f pylock"),
            ("requirements", "Pipfile.lock", "{}", "pipenv requirements"),
            ("requirements", "pixi.lock", "", "goes under the entry's `environment`"),
            (
                "requirements",
                "r.txt",
                "-r uv.lock",
                "uv.lock goes under the entry's `requirements`",
            ),
            ("environment", "uv.lock", "", "goes under the entry's `requirements`"),
            (
                "environment",
                "e.yml",
                "dependencies: [python=3.10]",
                "python 3.10, but the name says 3.11",
            ),
        ),
    ],
)
def test_a_file_that_will_not_do_is_refused_with_no_engine(paper, repo, field, file, text, said):
    (micromamba := repo("micromamba")).image("latest")
    paper.set(bases={**paper.catalog["bases"], "micromamba": micromamba.name})
    paper.env["DOCKER_HOST"] = "unix:///no/engine"
    paper.write("uv.lock", "")
    paper.write(file, text)
    paper.set(images=[{"name": NAME, field: file}])
    assert said in paper.one("plan", NAME, status=2)["reason"]


@pytest.fixture
def made(quick, forge, tmp_path):
    """The packages of a real environment, as records."""
    quick.only_checks("imports")
    quick.set(pin_packages=True)
    prefix = tmp_path / "env"
    create = [
        "create",
        "-qy",
        "--no-pyc",
        "-r",
        tmp_path / "root",
        "-p",
        prefix,
        "--override-channels",
    ]
    sh("micromamba", *create, "-c", forge.channel, "python", "six")
    quick.prefix = prefix
    return [json.loads(each.read_text()) for each in prefix.glob("conda-meta/*.json")]


def write_conda_lock(ws, records, *more):
    packages = [
        {"name": each["name"], "version": each["version"], "manager": "conda", "url": each["url"]}
        | {"hash": {"sha256": each["sha256"], "md5": each.get("md5", "")}}
        for each in records
    ]
    common = {"platform": "linux-64", "category": "main", "optional": False, "dependencies": {}}
    metadata = {
        "content_hash": {"linux-64": "unread"},
        "channels": [],
        "platforms": ["linux-64"],
        "sources": ["env.yml"],
    }
    lock = {
        "version": 1,
        "metadata": metadata,
        "package": [common | each for each in [*packages, *more]],
    }
    ws.write("conda-lock.yml", yaml.safe_dump(lock))


def test_a_conda_lock_gives_both_its_halves(quick, made, later):
    index = later(Index())
    wheel = {
        "name": "tiny",
        "version": "1",
        "manager": "pip",
        "hash": {"sha256": sha256(index.add("tiny", "1"))},
    }
    write_conda_lock(quick, made, wheel | {"url": f"{index.url}/files/tiny-1-py3-none-any.whl"})
    quick.write("env.yml", "dependencies:\n- six >=1\n- pywin32  # [win]\n- pip: [tiny==1]")
    quick.set(images=[{"name": NAME, "environment": "conda-lock.yml"}], pin_packages=False)
    image = quick.one("build", NAME)["id"]
    assert_has_same_conda(image, quick.prefix)
    assert_has_just(image, {**installed_by(quick.prefix / "bin/python"), "tiny": "1"})


@thorough
def test_a_conda_lock_that_is_stale_or_for_another_image_is_refused(quick, made):
    write_conda_lock(quick, made)
    quick.write("env.yml", "dependencies: [six <1]")
    assert "is stale; run 'conda-lock lock'.\nIt lacks six <1" in refusal(
        quick, environment="conda-lock.yml"
    )
    quick.write("env.yml", "dependencies: [six]")
    said = refusal(quick, name="p-linux-bookworm-py3.12", environment="conda-lock.yml")
    assert re.search(r"has python 3\.11\.\d+, but the name says 3\.12", said)
    lock = quick.path / "conda-lock.yml"
    lock.write_text(lock.read_text().replace(": linux-64", ": osx-64"))
    assert "has no packages for linux-64" in refusal(quick, environment="conda-lock.yml")


@thorough
def test_pip_moves_no_package_of_a_conda_lock(quick, made, later):
    index = later(Index())
    index.add("six", "99")
    write_conda_lock(quick, made)
    entry = {"environment": "conda-lock.yml", "pip_index": f"{index.url}/simple"}
    assert "six==1." in refusal(quick, **entry, pip=["six>=99"])


@thorough
def test_an_explicit_list_with_md5_is_mirrored(quick, made):
    listed = sh("micromamba", "env", "export", "-p", quick.prefix, "--explicit", "--md5")
    quick.write("list.txt", listed.replace("/linux-64/", "/osx-64/"))
    assert "is for osx-64, and the image for linux-64" in refusal(quick, environment="list.txt")
    quick.write("list.txt", listed)
    quick.set(mirror=f"{REGISTRY}/{unique()}")
    quick.run("lock")
    image = quick.one("build", NAME)["id"]
    assert_has_same_conda(image, quick.prefix)
    records = inside(image, "cat /opt/conda/conda-meta/six-*.json")
    assert json.loads(records)["url"] == next(each["url"] for each in made if each["name"] == "six")


def pixi(folder, *arguments):
    private = folder.parent.parent / "pixi"
    sh(
        "pixi",
        *arguments,
        cwd=folder,
        env={**os.environ, "PIXI_CACHE_DIR": private, "PIXI_HOME": private},
    )


PIXI = """
[workspace]
channels = ["conda-forge"]
platforms = ["linux-64", "osx-arm64"]
conda-pypi-map = {{}}
[pypi-options]
index-url = "{index}/simple"
[dependencies]
python = "3.11.*"
[feature.gpu.pypi-dependencies]
tiny = "*"
[environments]
gpu = ["gpu"]
"""


@thorough
def test_a_pixi_lock_gives_what_pixi_install_does(quick, later):
    """That environment has no pip."""
    index, app = later(Index()), quick.path / "app"
    index.add("tiny", "1")
    quick.write("app/pixi.toml", PIXI.format(index=index.url))
    pixi(app, "install", "-e", "gpu")
    index.add("tiny", "2")
    quick.only_checks("imports")
    quick.set(
        images=[{"name": NAME, "environment": {"file": "app/pixi.lock", "name": "gpu"}}],
        pin_packages=True,
    )
    quick.run("lock")
    image = quick.one("build", NAME)["id"]
    assert_has_same_conda(image, app / ".pixi/envs/gpu")
    assert inside(image, "python -c 'import tiny; print(tiny.VERSION)'; command -v pip; :") == "1"

    quick.write("app/pixi.toml", PIXI.format(index=index.url).replace("3.11.*", "3.12.*"))
    assert "is stale; run 'pixi lock'" in quick.one("lock", status=2)["detail"]
    (app / "pixi.toml").unlink()
    quick.run("lock")


CHOICES = """requires-python = ">=3.13"
[[package]]
source = {{ editable = "." }}
[package.{}]
cpu = []
cu128 = []
[[package]]
[package.optional-dependencies]
cu130 = []
"""


@pytest.mark.parametrize(
    "files, entry",
    [
        (
            {"uv.lock": CHOICES.format("optional-dependencies"), "Dockerfile": ""},
            {
                "name": "noble-cuda12.8-py3.13",
                "requirements": {"file": "uv.lock", "extras": ["cu128"]},
            },
        ),
        (
            {"Dockerfile": "ARG V=12.4.1\nFROM nvidia/cuda:$V-cudnn-runtime-ubuntu22.04"},
            {"name": "jammy-cuda12.4-runtime", "dockerfile": "Dockerfile", "context": "."},
        ),
        *repeats(
            (
                {"uv.lock": CHOICES.format("dev-dependencies")},
                {
                    "name": "noble-cuda12.8-py3.13",
                    "requirements": {"file": "uv.lock", "groups": ["cu128"]},
                },
            ),
            (
                {"requirements.txt": "torch==2.4.1+cu121", ".python-version": "3.10.4\n"},
                {"name": "jammy-cuda12.1-py3.10", "requirements": "requirements.txt"},
            ),
            (
                {"environment.yml": "dependencies:\n  - python=3.11\n  - cuda-version=12.9"},
                {"name": "noble-cuda12.9-py3.11", "environment": "environment.yml"},
            ),
            (
                {"Dockerfile": "FROM python:3.12-slim-bookworm"},
                {"name": "bookworm", "dockerfile": "Dockerfile", "context": "."},
            ),
        ),
    ],
)
def test_init_writes_the_entry_for_a_project(ws, files, entry):
    shutil.rmtree(ws.path / "images")
    write_all(ws, ".", files)
    written = ws.path / "images/catalog.yaml"
    assert ws.one("init")["problems"] == []
    name = f"work-space-linux-{entry['name']}"
    assert yaml.safe_load(written.read_text())["images"] == [{**entry, "name": name}]
    written.unlink()
    assert "-linux-rockylinux9-" in ws.one("init", "--system=rockylinux9")["name"] + "-"


def fetch_project(name, version, folder):
    """Unpacks a public project's source archive. Nothing in it is run."""
    page = urllib.request.urlopen(f"{sh('python3', '-c', INDEX_URL)}/{name}/").read().decode()
    url = re.search(rf'href="([^"#]*-{re.escape(version)}\.tar\.gz)', page)[1]
    with tarfile.open(fileobj=urllib.request.urlopen(url), mode="r|gz") as archive:
        archive.extractall(folder.parent / "unpacked")
    shutil.rmtree(folder, ignore_errors=True)
    next((folder.parent / "unpacked").iterdir()).rename(folder)


INDEX_URL = "from pip._internal.models.index import PyPI; print(PyPI.simple_url)"


@pytest.fixture
def real(ws, bases):
    ws.set(registry=f"{REGISTRY}/{unique()}", build=BUILD_SETTINGS, bases=bases, pin_packages=True)
    ws.app = ws.path / "app"
    return ws


@slow
@pytest.mark.parametrize(
    "name, version, extras, groups",
    [
        ("flask", "3.1.3", ["async", "dotenv"], None),
        ("click", "8.5.1", [], ["docs"]),
        ("cattrs", "26.2.1", ["orjson", "msgspec", "pyyaml"], ["test"]),
        ("svcs", "26.2.0", [], ["tests"]),
        ("anywidget", "0.11.0", [], []),
        ("pydantic-settings", "2.16.4", ["yaml", "aws-secrets-manager"], None),
    ],
)
def test_a_public_uv_lock(real, name, version, extras, groups):
    fetch_project(name, version, real.app)
    options = [f"--extra={each}" for each in extras] + [f"--group={each}" for each in groups or []]
    wanted = synced(real, *options, *["--no-default-groups"] * (groups is not None))
    chosen = {"file": "app/uv.lock", "extras": extras} | (
        {} if groups is None else {"groups": groups}
    )
    real.set(images=[{"name": NAME, "requirements": chosen}])
    real.run("lock")
    assert_has_just(real.one("build", NAME)["id"], wanted)
