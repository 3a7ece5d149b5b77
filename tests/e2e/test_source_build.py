"""Compiling from a clone, as users do: on Debian 12 and 13, and against the oldest libraries."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from support.releases import assert_either_serves_the_other
from support.roots import debian_root, run_in
from support.stack import BUILD_SETTINGS, REGISTRY, ROOT, derive, sh, unique

pytestmark = pytest.mark.slow
NAME = "pytorch-linux-bookworm-cuda13.0-cudnn9-py3.11-gcc12"
UNIT_TESTS = "cmake -S . -B develop -DIMG_DEVELOP=ON && cmake --build develop -j2 -- -k && develop/unit-tests"
OLDEST = {"glib": "2.68.0", "openssl": "3.0.0"}


@pytest.fixture
def top():
    """A folder that every user may enter."""
    (folder := Path("/var/tmp", unique("imgctl-source"))).mkdir()
    yield folder
    shutil.rmtree(folder)


def main_job(bases):
    settings = f"bases: {bases}\nbuild: {BUILD_SETTINGS}\ngpu: off"
    return (
        f"echo {NAME} >names && imgctl init names --registry {REGISTRY}/{unique()} && "
        f'echo "{settings}" >>images/catalog.yaml && imgctl build --push --all && imgctl ref {NAME}'
    )


def complete_in_zsh(functions, line, **options):
    master, terminal = pty.openpty()
    with subprocess.Popen(
        ["zsh", "-fi"], stdin=terminal, stdout=terminal, stderr=terminal, **options
    ) as shell:
        os.write(
            master,
            f"fpath=({functions} $fpath); autoload -U compinit; compinit -uD\n{line}\t\nexit\n".encode(),
        )
        screen = b""
        while shell.poll() is None:
            screen += os.read(master, 4096) if select.select([master], [], [], 0.1)[0] else b""
    return screen.decode()


def test_what_is_installed_from_a_clone_does_the_main_job_for_a_plain_user(top, cuda_bases, quick):
    """The clone has another probe and other recipes, so it also stands for another release."""
    clone, usr, home = top / "clone", top / "usr", top / "home"
    sh("git", "clone", "-q", f"file://{ROOT}", clone)
    with (clone / "lib/probe/say.c").open("a") as file:
        file.write("const int img_of_another_release = 1;\n")
    with (clone / "images/runtime/step.sh").open("a") as file:
        file.write("echo another >/release\n")
    said = sh("sh", "-c", f"scripts/install {usr} 2>&1", cwd=clone)
    assert "warning" not in said.lower() and "-dirty" in said
    assert "-Werror" not in (clone / "build/compile_commands.json").read_text()
    shutil.rmtree(clone)

    home.mkdir()
    os.chown(home, 65534, 65534)
    engine = os.environ["DOCKER_HOST"]
    env = {"PATH": f"{usr}/bin:/usr/bin", "HOME": str(home), "DOCKER_HOST": engine, "TERM": "xterm"}
    as_user = dict(user=65534, group=os.stat(engine[7:]).st_gid, extra_groups=[], cwd=home, env=env)
    assert "@sha256:" in sh("sh", "-c", main_job(cuda_bases), **as_user)

    wide = {"PATH": "/usr/bin", "MANWIDTH": "200"}
    assert "--no-promote" in sh("man", "-l", usr / "share/man/man1/imgctl.1", env=wide)
    assert (usr / "lib/systemd/system/imgd.service").exists()
    assert (usr / "share/man/man1/imgd.1").exists()
    for line, completed in [
        ("imgctl bui", "build"),
        ("imgctl build --no-pr", "--no-promote"),
        ("imgctl -C . explain pyt", NAME),
    ]:
        script = (
            f". {usr}/share/bash-completion/completions/imgctl; COMP_WORDS=({line}); "
            f"COMP_CWORD={line.count(' ')}; _imgctl; echo ${{COMPREPLY[*]}}"
        )
        assert sh("bash", "-c", script, **as_user) == completed
    functions = usr / "share/zsh/vendor-completions"
    assert "debian 12, x86_64" in complete_in_zsh(functions, "imgctl expl\tpyt", **as_user)

    quick.set(images=["t-linux-bookworm-note"])
    assert_either_serves_the_other(quick, "t-linux-bookworm-note", usr / "bin/imgctl")


def with_compiler(suite):
    common = (ROOT / "scripts/lib/common.sh").read_text()
    packages = re.search(r"need_packages (build-essential.*?)\n}", common, re.S)[1]
    install = f"RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends git {packages}"
    trust = "RUN git config --system safe.directory '*'"
    return derive(debian_root(suite), install, trust, shared=f"compiler-{suite}")


def test_debian_13_compiles_it_without_a_warning_and_passes_the_unit_tests(cuda_bases):
    script = (
        "git clone -q file:///source /clone && cd /clone && cmake -S . -B build && "
        f"cmake --build build -j2 && cmake --install build && {UNIT_TESTS} && "
        f"cd /tmp && rm -r /clone && cp /host.crt /etc/ssl/certs/ca-certificates.crt && echo BUILT && {main_job(cuda_bases)}"
    )
    mounts = {ROOT: "/source", BUILD_SETTINGS["ca_file"]: "/host.crt"}
    said = run_in(with_compiler("trixie"), f"({script}) 2>&1", mounts)
    compiling, building = said.split("\nBUILT\n")
    assert not re.search(r"(?i)\bwarning\b|deprecated", compiling)
    assert "Failures: 0, Errors: 0" in compiling and "@sha256:" in building


def test_the_oldest_libraries_that_it_allows_compile_it_and_pass_the_unit_tests(top):
    """They are Debian 11's, but for two from conda-forge."""
    pins = [f"{name}={version}" for name, version in OLDEST.items()]
    sh("micromamba", "create", "-qyp", top / "all", "-c", "conda-forge", *pins)
    (top / "pkgconfig").mkdir()
    for name in "glib-2.0.pc", "libcrypto.pc":
        text = (top / "all/lib/pkgconfig" / name).read_text().replace("/all", "/old")
        (top / "pkgconfig" / name).write_text(text.replace("-liconv", ""))
    for pattern in "include/glib-2.0", "include/openssl", "lib/glib-2.0", "lib/libglib-2.0.so*", "lib/libcrypto.so*", "lib/libiconv.so*", "lib/libpcre.so*":  # fmt: skip
        (folder := (top / "old" / pattern).parent).mkdir(parents=True, exist_ok=True)
        sh("cp", "-a", *(top / "all").glob(pattern), folder)

    wanted = dict(re.findall(r"([\w.-]+)>=([\d.]+)", (ROOT / "CMakeLists.txt").read_text()))
    script = (
        # gcc 10 takes a struct with both kinds of initializer for one that lacks some.
        "export CFLAGS=-Wno-missing-field-initializers && "
        f"export PKG_CONFIG_PATH={top}/pkgconfig && git clone -q file:///source /clone && cd /clone && "
        f"pkg-config --modversion {' '.join(wanted)} && {UNIT_TESTS} && develop/imgctl list"
    )
    said = run_in(with_compiler("bullseye"), f"({script}) 2>&1", {ROOT: "/source", top: top})
    for (name, least), found in zip(wanted.items(), said.splitlines(), strict=False):
        assert f"{found}.".startswith(f"{least}."), name
    assert len(wanted) == 13 and "Failures: 0, Errors: 0" in said
