"""Fills the virtual environment in which a package is compiled with links into the image's."""

import glob
import importlib.metadata
import json
import os
import shlex
from typing import List, Set
from urllib.parse import unquote

import pip
from pip._vendor.packaging.requirements import Requirement
from project_fetch import Pin, fold, write


def find_site() -> str:
    return glob.glob("/compile/env/lib/python*/site-packages")[0]


def link(source: str, target: str) -> None:
    """What is there stays, and a folder that both have gets the files of both."""
    if not os.path.lexists(target):
        os.symlink(source, target)
    elif (
        os.path.isdir(source)
        and not os.path.islink(target)
        and not glob.glob(target + "/__init__.*")
    ):
        for name in os.listdir(source):
            link(os.path.join(source, name), os.path.join(target, name))


def link_pip() -> None:
    """It may be in Python's own wheel of it."""
    folder = os.path.dirname(pip.__file__)
    if os.path.isdir(folder):
        link(folder, os.path.join(find_site(), "pip"))
    else:
        write(os.path.join(find_site(), "pip.pth"), [os.path.dirname(folder)])


def link_package(name: str, extra: str, seen: Set[str]) -> None:
    """With all that it requires. @seen has NAME[EXTRA] for those that are there."""
    if f"{name}[{extra}]" in seen:
        return
    seen.add(f"{name}[{extra}]")
    try:
        package = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        return
    tops = {file.parts[0] for file in package.files or []} | {name.replace("-", "_")}
    for top in tops - {"..", "__pycache__"}:
        source = str(package.locate_file(top))
        if os.path.exists(source):
            link(source, os.path.join(find_site(), top))
    for wanted in map(Requirement, package.requires or []):
        if not wanted.marker or wanted.marker.evaluate({"extra": extra}):
            for each in ["", *wanted.extras]:
                link_package(fold(wanted.name), each, seen)


def link_borrowed(tools: List[Pin]) -> None:
    seen = {f"{pin.name}[]" for pin in tools if pin.hash != "-"}
    for pin in tools:
        if pin.file == "borrowed":
            link_package(pin.name, "", seen)


def write_options(tools: List[Pin]) -> None:
    written = [pin.file for pin in tools if pin.name == "settings" and pin.hash == "-"]
    settings = json.loads(unquote(written[0])) if written else {}
    options = [
        f"--config-settings={key}={value}"
        for key, values in settings.get("options", {}).items()
        for value in (values if isinstance(values, list) else [values])
    ]
    variables = [f"{name}={value}" for name, value in settings.get("variables", {}).items()]
    arrays = {"more_options": options, "more_variables": variables}
    write(
        "/compile/options",
        [f"{name}=({' '.join(map(shlex.quote, arrays[name]))})" for name in arrays],
    )
