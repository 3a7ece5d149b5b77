"""Turns what uv has chosen into pins, and fails where pip might choose otherwise.

    wheels_choice.py SCRATCH

It reads pylock.toml, uv.log, installed.txt and held.txt in SCRATCH, and writes chosen.tsv there.
"""

import contextlib
import functools
import importlib
import io
import os
import re
import shlex
import sys
from typing import Any, Dict, List, Tuple

import wheels_forks
from pip._vendor.packaging.version import Version
from wheels_tags import choose_wheel, file_name

TOML = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")


def read(*path: str) -> str:
    with open(os.path.join(*path), encoding="utf-8") as file:
        return file.read()


def describe_wheel(package: Dict[str, Any]) -> Tuple[str, str]:
    """Its SHA-256 and its name."""
    wheel = choose_wheel(package)
    if not wheel or "sha256" not in wheel.get("hashes", {}):
        sys.exit(f"{package['name']} has no wheel with a SHA-256, so pip will solve.")
    return wheel["hashes"]["sha256"], file_name(wheel["url"])


def had_no_choice(log: str) -> bool:
    """Whether the first version that uv tried of each package has stood. There is then one newest
    solution. The two solvers back out of a conflict in different ways."""
    return re.search(r"(?m) Tried \d+ versions: (\S+ 1(, |$))+$", log) is not None


def names_pre_release(log: str, name: str) -> bool:
    """Whether a requirement for that package may. uv writes some plain ranges with .dev0 too."""
    asked = rf" Adding \w+ dependency[^:]*: {re.escape(name)}(\[.*\])?(\{{.*\}})?[<>=!~]"
    return re.search(asked + r".*\d(a|b|rc|\.dev)\d", log) is not None


def pip_would_take(name: str, version: str, options: List[str]) -> bool:
    """uv passes over an upper limit on Python's version, and takes fewer pre-releases."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed):
        wheels_forks.run(["index", "versions", "--no-cache-dir", *options, name])
    listed = re.search("Available versions: (.*)", printed.getvalue())
    offered = listed.group(1).split(", ") if listed else []
    if version not in offered:
        return False
    newer = offered[: offered.index(version)]
    return not newer or not Version(newer[-1]).is_prerelease


def main(scratch: str) -> None:
    log = read(scratch, "uv.log")
    if not had_no_choice(log):
        sys.exit("uv has met a conflict, so pip will solve.")
    installed = read(scratch, "installed.txt").split()
    held = read(scratch, "held.txt").split()
    sources = [os.path.expandvars(word) for word in shlex.split(read(".imgctl-sources.txt"))]
    pins, questions = [], []
    for package in TOML.loads(read(scratch, "pylock.toml")).get("packages", []):
        name, version = package["name"], package["version"]
        if any(each.startswith(name + "==") for each in installed):
            continue
        pins.append("\t".join([name, version, *describe_wheel(package)]) + "\n")
        if f"{name}=={version}" not in held:
            options = sources + ["--pre"] * names_pre_release(log, name)
            questions.append(functools.partial(pip_would_take, name, version, options))
    answers = [agrees for _, agrees in wheels_forks.each_ended("index", list(questions))]
    if not all(answers):
        sys.exit("pip would not take all that uv has chosen, so pip will solve.")
    with open(os.path.join(scratch, "chosen.tsv"), "w", encoding="utf-8") as file:
        file.writelines(pins)


if __name__ == "__main__":
    main(sys.argv[1])
