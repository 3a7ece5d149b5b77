"""The forms in which imgctl is installed. The slow tests take what scripts/package has made."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from support.cases import repeats
from support.oci import Repository
from support.releases import VERSION, Release, archive_of, by, released
from support.roots import debian_root, run_in
from support.signing import Key
from support.stack import BUILD_SETTINGS, REGISTRY, ROOT, docker, sh, unique

NAME, LOGIN = "t-linux-bookworm-note", ("builder", "s3cret")
slow = pytest.mark.slow


def install_deb(package, root):
    (root / "var/lib/dpkg").mkdir(parents=True)
    sh("dpkg", f"--root={root}", "--force-depends", "--log=/dev/null", "--install", package)
    return root / "usr/bin"


def install_rpm(package, root):
    sh("rpm", f"--root={root}", "--nodeps", "--install", package)
    return root / "usr/bin"


def install_with_pip(wheel, root):
    sh("/usr/bin/python3", "-m", "venv", "--without-pip", root)
    (pip,) = Path("/usr/share/python-wheels").glob("pip-*.whl")
    sh(root / "bin/python", pip / "pip", "install", "--no-index", wheel)
    return root / "bin"


def install_with_uv(wheel, root):
    places = {"UV_TOOL_DIR": root / "tools", "UV_TOOL_BIN_DIR": root / "bin"}
    env = {**os.environ, **places, "UV_CACHE_DIR": root / "cache", "UV_PYTHON": "/usr/bin/python3"}
    assert VERSION in sh("uvx", "--offline", "--from", wheel, "imgctl", "--version", env=env)
    sh("uv", "tool", "install", "--offline", wheel, env=env)
    return root / "bin"


EACH_FORM = [install_deb, install_rpm, install_with_uv]


@pytest.mark.parametrize(
    "made, installers",
    [
        ("by this build", EACH_FORM),
        *repeats(("by this build", [install_with_pip])),
        pytest.param("as a release", [*EACH_FORM, install_with_pip], marks=slow),
    ],
)
def test_each_installer_gives_a_program_that_tests_an_image_and_comes_to_the_same_keys(
    quick, small_base, tmp_path, made, installers
):
    archive = archive_of(tmp_path) if made == "by this build" else shutil.copy(released(), tmp_path)
    deb, rpm, wheel = sh(ROOT / "scripts/repack", archive).splitlines()
    quick.set(images=["a-linux-bookworm-py3.12-ninja"])
    wanted = quick.one("plan")
    for install in installers:
        package = {install_deb: deb, install_rpm: rpm}.get(install, wheel)
        programs = install(package, tmp_path / install.__name__)
        there = by(programs / "imgctl", quick)
        assert there.one("plan") == wanted
        assert there.json("test", small_base, "--only=environment")["verdict"] == "passed"
        assert VERSION in sh(programs / "imgd", "--version")
        share = (programs / "imgctl").resolve().parents[1] / "share/imgctl"
        (share / "images/os.tsv").write_text("damaged")
        assert "os.tsv" in there.run("plan", status=2).stderr
        if package != wheel:
            assert (programs.parent / "lib/systemd/system/imgd.service").exists()


def test_an_installed_copy_has_its_manuals_and_completes_in_bash(ws, tmp_path):
    top = Release(tmp_path / "usr").folder
    assert "promote" in (top / "share/man/man1/imgctl.1").read_text()
    script = (
        f". {top}/share/bash-completion/completions/imgctl; COMP_WORDS=(imgctl build --no-pr); "
        "COMP_CWORD=2; _imgctl; echo ${COMPREPLY[*]}"
    )
    env = {**ws.env, "PATH": f"{top}/bin:/usr/bin"}
    assert sh("bash", "-c", script, env=env) == "--no-promote"


@slow
def test_one_commit_gives_the_same_bytes_in_another_folder(tmp_path):
    """The clone makes toolchains of its own."""
    sh("git", "clone", "-q", f"file://{ROOT}", clone := tmp_path / "elsewhere")
    made = sh("sh", "-c", "umask 077 && TZ=Asia/Tokyo scripts/package", cwd=clone).splitlines()
    assert len(made) == 5
    for file in map(Path, made):
        assert file.read_bytes() == (ROOT / "build" / file.name).read_bytes(), file.name
    shutil.rmtree(clone)


def unpack(archive, folder):
    sh("tar", "-xzf", archive, "-C", folder)
    return folder / archive.name.removesuffix(".tar.gz")


def sysroot(cpu):
    cache = (ROOT / f"build/portable-{cpu}/CMakeCache.txt").read_text()
    return re.search("^CMAKE_SYSROOT:.*=(.*)", cache, re.M)[1]


@slow
@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
def test_the_archive_needs_only_glibc_2_28_and_plans_with_it(paper, tmp_path, cpu):
    top = unpack(released(cpu), tmp_path)
    files = [file for file in top.rglob("*") if file.is_file()]
    programs = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert len(programs) == 4 and not any(str(ROOT).encode() in f.read_bytes() for f in files)
    for program in programs:
        needs = sh("readelf", "--dynamic", "--version-info", "--wide", program)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs)), default=0) <= 28
        for library in re.findall(r"NEEDED.*\[(.*)\]", needs):
            assert re.match(r"lib(c|m|dl|pthread|rt)\.so|ld-linux", library)
    licences = top / "share/doc/imgctl/licences"
    for line in (licences / "libraries.tsv").read_text().splitlines():
        if line.startswith(("binary", "source")):
            assert (licences / line.split()[1].removesuffix("-dev")).stat().st_size > 500

    paper.set(images=["a-linux-bookworm", "b-linux-bookworm-protobuf"])
    emulated = [
        f"qemu-{cpu}",
        "-L",
        sysroot(cpu),
        "-E",
        "LD_LIBRARY_PATH=/lib64",
        top / "bin/imgctl",
    ]
    assert json.loads(sh(*emulated, "-C", paper.path, "plan", "--json")) == paper.json("plan")


def own_image(bases):
    place = f"{REGISTRY}/{unique()}"
    settings = yaml.safe_dump({"bases": bases, "build": BUILD_SETTINGS})
    image = sh(ROOT / "scripts/make-image", place, released(), input=settings)
    assert (
        sum(layer["size"] for layer in Repository(f"{place}/imgctl").manifest(VERSION)["layers"])
        < 20e6
    )
    docker("pull", "-q", image)
    return image


def glibc_alone(folder):
    """A root with glibc 2.28 and no other file."""
    (libraries := folder / "root/lib64").mkdir(parents=True)
    for pattern in (
        "ld-linux*",
        "lib[cm].so.6",
        "libdl.so.2",
        "libpthread.so.0",
        "libnss_files.so.2",
    ):
        sh("cp", "-L", *Path(sysroot("x86_64"), "lib64").glob(pattern), libraries)
    for scratch in "tmp", "var/tmp":
        (folder / "root" / scratch).mkdir(parents=True)
    sh("tar", "-cf", folder / "root.tar", "-C", folder / "root", ".")
    return docker("import", folder / "root.tar")


@slow
@pytest.mark.parametrize(
    "system, authorities",
    [
        ("bullseye", "/etc/ssl/certs/ca-certificates.crt"),
        ("bookworm", "/etc/pki/tls/certs/ca-bundle.crt"),
        ("trixie", "/etc/ssl/ca-bundle.pem"),
        ("glibc 2.28", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"),
        ("its own image", "/etc/ssl/certs/ca-certificates.crt"),
    ],
)
def test_a_bare_system_builds_checks_signs_and_pushes(
    quick, bases, registry, tmp_path, system, authorities
):
    """The registry has TLS, a password, and a name that only that system's /etc/hosts knows."""
    secure, key = registry(login=LOGIN, tls=True), Key(quick.home / "ci")
    host = f"registry.test:{secure.port}"
    quick.set(
        registry=f"{host}/ci",
        images=[NAME],
        signing_key={"file": "~/ci.pem"},
        build={"network": "host"},
    )
    mounts = {quick.path: "/workspace", quick.home: "/root", secure.ca: authorities}
    options = ["--add-host=registry.test:127.0.0.1", "--workdir=/workspace", "--env=HOME=/root"]
    options += ["--env=DOCKER_CONFIG=/root"]
    if system == "its own image":
        image, program = own_image(bases), "imgctl"
        quick.set(nightly={"schedule": "0 3 * * *", "timezone": "Europe/Berlin"})
    else:
        image = glibc_alone(tmp_path) if system == "glibc 2.28" else debian_root(system)
        mounts[unpack(released(), tmp_path)], program = "/any where", "/any where/bin/imgctl"
    if system == "glibc 2.28":
        quick.login(
            {"auths": {host: {"auth": base64.b64encode(":".join(LOGIN).encode()).decode()}}}
        )
    else:
        answer = json.dumps({"Username": LOGIN[0], "Secret": LOGIN[1]})
        (helper := tmp_path / "helper").write_text(f"#!/bin/sh\necho '{answer}'\n")
        helper.chmod(0o755)
        mounts[helper] = "/usr/bin/docker-credential-own"
        quick.login({"credHelpers": {host: "own"}})

    def run(*words):
        return json.loads(run_in(image, [program, "--json", *words], mounts, *options))

    (built,) = run("build", "--push", "--all")["images"]
    assert built["verdict"] == "passed" and built["ref"].startswith(host)
    assert run("verify", built["ref"], f"--key=/root/{key.public.name}")["signed"]
    assert run("ref", NAME)["ref"] == built["ref"]
    del mounts[secure.ca]
    with pytest.raises(AssertionError, match="certificate"):
        run("ref", NAME)


def test_the_workflows_are_sound():
    sh("actionlint", ROOT / ".github/workflows/release.yml")
    sh("check-jsonschema", "--builtin-schema", "vendor.github-actions", ROOT / "action.yml")
