"""What project_pip.sh has Python do, in the copy of the workspace.

    project_tasks.py SCRATCH PINS TASK ARGUMENT... --log FILE

Each task is a method of Tasks, and reads and changes the file PINS. The status is 65 for what
cannot be had as it is asked for, and 69 where a server cannot be used."""

import importlib.metadata
import json
import os
import shutil
import sys
import sysconfig
import zipfile
from typing import Dict, List
from urllib.parse import quote, unquote

import project_bench
from pip._vendor.packaging.version import InvalidVersion, Version
from project_fetch import (
    DIRECT,
    INDEXED,
    SOURCE,
    Pin,
    download,
    fetch_source,
    fold,
    read,
    read_toml,
    refuse,
    with_hash,
    write,
)
from project_listed import Line, pin_line, read_line
from project_metadata import Metadata, describe, find_tools
from project_pins import pin_package, read_project, refuse_if_stale


def list_installed() -> Dict[str, str]:
    """Without the stubs."""
    found = importlib.metadata.distributions(path=[sysconfig.get_path("purelib")])
    return {fold(each.metadata["Name"] or ""): each.version for each in found}


class Tasks:
    def __init__(self, scratch: str, pins_file: str) -> None:
        self.scratch = scratch
        self.pins = [Pin(*line.split("\t")) for line in read(pins_file).splitlines()]

    def path(self, *parts: str) -> str:
        return os.path.join(self.scratch, *parts)

    def chosen(self) -> Dict[str, Pin]:
        return {pin.name: pin for pin in self.pins if not pin.call.endswith("-build")}

    def tools_of(self, name: str) -> List[Pin]:
        return [pin for pin in self.pins if pin.call == f"pip-for-{name}-build"]

    def stub_path(self, name: str) -> str:
        return self.path("stubs", name.replace("-", "_") + ".dist-info", "METADATA")

    def write_stub(self, about: Metadata) -> None:
        lines = ["Metadata-Version: 2.1", f"Name: {about.name}", f"Version: {about.version}"]
        lines += [f"Provides-Extra: {each}" for each in about.extras]
        write(
            self.stub_path(about.name),
            lines + [f"Requires-Dist: {each}" for each in about.requires],
        )

    def add_compiled(self, pin: Pin, about: Metadata, extras: str, folder: str) -> None:
        """It replaces what was chosen under its name, and what it requires is solved next."""
        try:
            about = about._replace(version=str(Version(about.version)))
        except InvalidVersion:
            refuse(
                f"compile: {about.name} has the version {about.version}, which pip does not take."
            )
        if pin.name not in ("unnamed", about.name):
            refuse(f"compile: {pin.file} is {about.name}, and not {pin.name}.")
        self.pins = [each for each in self.pins if each != self.chosen().get(about.name)]
        self.pins.append(pin._replace(name=about.name, version=about.version))
        if os.path.lexists(self.path("sources", about.name)):
            os.remove(self.path("sources", about.name))
        os.symlink(os.path.realpath(folder), self.path("sources", about.name))
        self.write_stub(about)
        write(self.path("compiled.txt"), [about.name + extras], "a")

    def fetch_as(self, pin: Pin, name: str) -> Pin:
        """Links sources/NAME to its folder."""
        pin = fetch_source(pin, self.path("fetched", name), self.scratch)
        os.symlink(self.path("fetched", name, "top"), self.path("sources", name))
        return pin

    def add_locked(self, pin: Pin, from_conda: Dict[str, str], file: str) -> None:
        if from_conda.get(pin.name, pin.version) != pin.version:
            refuse(
                f"{file} has {pin.name} {pin.version}, and conda has given {from_conda[pin.name]}."
            )
        if pin.call == SOURCE:
            pin = self.fetch_as(pin, pin.name)
            about = describe(self.path("sources", pin.name)) if pin.version == "0" else None
            pin = pin._replace(version=about.version) if about else pin
        elif pin.file.startswith("./") and not os.path.isfile(unquote(pin.file)):
            refuse(f"{pin.name} is at {unquote(pin.file)}, which is not in the workspace.")
        if pin.name not in from_conda:
            self.pins.append(with_hash(pin, self.scratch))

    def add_listed(self, line: Line, label: str, held: List[Pin]) -> None:
        locked = self.chosen().get(line.name)
        pin = pin_line(line, locked, held)
        if pin == locked:
            return
        pin = self.fetch_as(pin, label)
        about = describe(self.path("sources", label))
        if about:
            self.add_compiled(pin, about, line.extras, self.path("sources", label))
            os.remove(self.path("sources", label))
        else:
            write(self.path("fetched", label, "line"), ["\t".join([*pin, line.extras])])

    def keep_of_conda(self, replaced: List[Pin]) -> Dict[str, str]:
        """The versions that pip must leave, by name. Leaves only those in from-conda.txt."""
        pairs = [line.partition("==") for line in read(self.path("from-conda.txt")).split()]
        kept = {fold(name): version for name, _, version in pairs}
        for pin in replaced:
            if kept.get(pin.name) != pin.version:
                kept.pop(pin.name, None)
        write(self.path("from-conda.txt"), [f"{name}=={kept[name]}" for name in kept])
        return kept

    def gather(self, folder: str, file: str, kind: str) -> None:
        """Pins the project's packages and the entry's `compile`, and fetches their sources. One
        that does not say what it is stays as sources/unread-NUMBER."""
        os.makedirs(self.path("sources"))
        lines = list(filter(None, map(read_line, read(".imgctl-compile.txt").splitlines())))
        if kind == "pylock":
            refuse_if_stale(folder, file)
        pins = read_project(self.scratch, folder, {line.name for line in lines if not line.place})
        from_conda = self.keep_of_conda(pins if kind in ("pixi", "conda-lock") else [])
        for pin in pins:
            self.add_locked(pin, from_conda, file)
        earlier = [line.split("\t") for line in read(self.path("earlier.tsv")).splitlines()]
        held = [Pin(*row[:5]) for row in earlier if row[0] == SOURCE and row[5] == "1"]
        for number, line in enumerate(lines):
            self.add_listed(line, f"unread-{number}", held)

    def described(self, label: str) -> None:
        """Pins a source whose backend has been run."""
        found = json.loads(read("/compile/report.json"))["install"][0]["metadata"]
        requires, extras = found.get("requires_dist", []), found.get("provides_extra", [])
        row = read(self.path("fetched", label, "line")).rstrip("\n").split("\t")
        about = Metadata(fold(found["name"]), found["version"], requires, extras)
        self.add_compiled(Pin(*row[:5]), about, row[5], self.path("sources", label))

    def stubs(self) -> None:
        """Gives one to each chosen package that lacks it, and holds pip to them by stubs.txt."""
        installed = list_installed()
        for name, pin in self.chosen().items():
            if installed.get(name) != pin.version and not os.path.exists(self.stub_path(name)):
                self.write_stub(Metadata(name, pin.version, [], []))
        write(
            self.path("stubs.txt"),
            [f"{name}=={pin.version}" for name, pin in self.chosen().items()],
        )

    def fill(self, *names: str) -> None:
        """Gives their stubs the metadata of their wheels."""
        for pin in self.pins:
            if pin.name in map(fold, names) and pin.call in (INDEXED, DIRECT) and pin.hash != "-":
                with zipfile.ZipFile(download(pin, self.scratch)) as wheel:
                    paths = [
                        each for each in wheel.namelist() if each.endswith(".dist-info/METADATA")
                    ]
                    write(
                        self.stub_path(pin.name), [wheel.read(min(paths, key=len)).decode("utf-8")]
                    )

    def tools(self, name: str, folder: str) -> None:
        """Writes needed.txt and useful.txt for a source, and pins all else that its build gets."""
        uv = read_toml(folder, "pyproject.toml").get("tool", {}).get("uv", {})
        own = {
            key: {fold(package): value for package, value in uv.get(key, {}).items()}.get(name)
            for key in (
                "extra-build-dependencies",
                "extra-build-variables",
                "config-settings-package",
            )
        }
        versions = {
            **list_installed(),
            **{each: pin.version for each, pin in self.chosen().items()},
        }
        installed = set(versions) - {pin.name for pin in self.pins if pin.call == SOURCE}
        tools = find_tools(
            self.path("sources", name), own["extra-build-dependencies"] or [], installed
        )
        write(self.path("needed.txt"), tools.needed)
        write(self.path("useful.txt"), tools.useful)
        call = f"pip-for-{name}-build"
        self.pins += [Pin(call, each, versions[each], "-", "borrowed") for each in tools.borrowed]
        self.pins.append(
            Pin(
                call,
                "python",
                sysconfig.get_python_version(),
                "-",
                sysconfig.get_config_var("SOABI"),
            )
        )
        options = {**uv.get("config-settings", {}), **(own["config-settings-package"] or {})}
        settings = {"options": options, "variables": own["extra-build-variables"] or {}}
        if any(settings.values()):
            self.pins.append(
                Pin(
                    call, "settings", "0", "-", quote(json.dumps(settings, sort_keys=True), safe="")
                )
            )

    def chosen_tools(self, call: str, folder: str) -> None:
        """Pins what uv has written to pylock.tools.toml."""
        for package in read_toml(self.path("pylock.tools.toml"))["packages"]:
            pin = pin_package(package, folder, False)
            self.pins.append(with_hash(pin, self.scratch)._replace(call=call))

    def keep(self) -> None:
        """Leaves each source archive for the mirror."""
        for pin in self.pins:
            if pin.call == SOURCE and pin.hash != "-":
                shutil.copyfile(download(pin, self.scratch), "/solved/files/" + pin.hash)

    def fetch(self, name: str, folder: str) -> None:
        fetch_source(self.chosen()[name], folder, self.scratch)

    def link(self, name: str, what: str) -> None:
        if what == "pip":
            project_bench.link_pip()
        else:
            project_bench.link_borrowed(self.tools_of(name))
            project_bench.write_options(self.tools_of(name))


def main(scratch: str, pins_file: str, task: str, *arguments: str) -> None:
    tasks = Tasks(scratch, pins_file)
    getattr(tasks, task)(*arguments[:-2])
    write(pins_file, ["\t".join(pin) for pin in tasks.pins])


if __name__ == "__main__":
    main(*sys.argv[1:])
