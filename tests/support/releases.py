"""Installed copies of imgctl, to stand for other releases."""

import hashlib
import platform
import re
from pathlib import Path

from support.stack import BUILD, ROOT, sh, unique

VERSION = re.search(r"project\(imgctl VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def released(cpu="x86_64"):
    """The archive that scripts/package has made."""
    return ROOT / f"build/imgctl-{VERSION}-linux-{cpu}.tar.gz"


def archive_of(folder):
    """One of the build under test, which takes no time to compile and runs only here."""
    name = f"imgctl-{VERSION}-linux-{platform.machine()}"
    sh("cmake", "--install", BUILD, "--prefix", folder / name, "--strip")
    sh("tar", "-C", folder, "-I", "gzip -1", "-cf", archive := folder / f"{name}.tar.gz", name)
    return archive


class Release:
    """The build under test, installed in a folder, where its files can be changed."""

    def __init__(self, folder):
        self.folder = Path(folder)
        sh("cmake", "--install", BUILD, "--prefix", folder)
        self.program, self.data = self.folder / "bin/imgctl", self.folder / "share/imgctl"

    def append(self, path, text):
        with (self.data / path).open("a") as file:
            file.write(text)
        return self

    def change_recipes(self):
        return self.append("images/runtime/step.sh", f"echo {unique()} >/release\n")

    def change_checks(self, line=":"):
        """Every check that is a script starts with that line."""
        script = self.data / "images/checks/run.sh"
        script.write_text(f"{line}\n{script.read_text()}")
        return self

    def change_probe(self):
        """As if it were compiled from other sources. test_source_build.py does that for real."""
        tokens = (BUILD / "cmd/imgprobe/tokens.txt").read_bytes()
        old, binary = hashlib.sha256(tokens).hexdigest().encode(), self.program.read_bytes()
        assert old in binary
        self.program.write_bytes(binary.replace(old, old[::-1]))
        return self


def by(release, ws):
    """The workspace, as a machine with that program runs it. None is the build under test."""
    other = object.__new__(type(ws))
    other.__dict__ = {**ws.__dict__, "program": getattr(release, "program", release) or "imgctl"}
    return other


def assert_either_serves_the_other(ws, name, release):
    """Each publishes a checkout in turn, and both runners are given that build."""
    for builder in release, None:
        ws.component("note", f"echo {unique()} >/note", check="pass fine")
        assert "no passed image" in by(release, ws).run("ref", name, status=1).stderr
        ours, theirs = (by(each, ws).one("plan", name) for each in (None, release))
        assert ours["key"] != theirs["key"] and ours["checks_hash"] != theirs["checks_hash"]
        built = by(builder, ws).one("build", "--push", name)
        for runner in release, None:
            given = by(runner, ws).json("ref", name)
            assert (given["ref"], given["key"]) == (built["ref"], built["key"])
