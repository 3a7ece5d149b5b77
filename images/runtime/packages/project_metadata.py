"""What a source package says of itself and of its build, read without running any of it."""

import ast
import glob
import importlib.metadata
import os
import pathlib
import re
from typing import Any, Dict, List, NamedTuple, Optional, Set

from pip._vendor.packaging.requirements import Requirement
from project_fetch import fold, read, read_toml

# What a setup.py may import without saying that it needs it, and gets from the index.
USUAL_TOOLS = {"setuptools", "wheel", "ninja", "packaging", "psutil", "cython", "pybind11", "numpy"}
# What a backend asks for only once it runs.
LATE_TOOLS = {"scikit_build_core": ["cmake", "ninja"], "mesonpy": ["ninja", "patchelf"]}


class Metadata(NamedTuple):
    name: str
    version: str
    requires: List[str]
    extras: List[str]


class Tools(NamedTuple):
    needed: List[str]
    useful: List[str]  # The build goes ahead without these if no index has them.
    borrowed: List[str]  # From the image.


def parse(path: str) -> ast.AST:
    try:
        return ast.parse(read(path))
    except (SyntaxError, ValueError):
        return ast.parse("")


def read_setup(folder: str) -> Optional[Dict[Optional[str], Any]]:
    """The arguments of the one call of setup(). One that is computed has the value `...`."""
    calls = [
        node
        for node in ast.walk(parse(os.path.join(folder, "setup.py")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", getattr(node.func, "attr", "")) == "setup"
    ]
    arguments: Dict[Optional[str], Any] = {}
    for keyword in calls[0].keywords if len(calls) == 1 else []:
        try:
            arguments[keyword.arg] = ast.literal_eval(keyword.value)
        except ValueError:
            arguments[keyword.arg] = ...
    return arguments or None


def with_extras(name: str, version: str, plain: List[str], more: Dict[str, List[str]]) -> Metadata:
    requires = list(plain)
    for extra, lines in more.items():
        for line in lines:
            bare, _, marker = line.partition(";")
            requires.append(f"{bare} ; extra == '{extra}'" + (f" and ({marker})" if marker else ""))
    return Metadata(fold(name), version, requires, list(more))


def from_sdist(folder: str) -> Optional[Metadata]:
    """An older one has its requirements only in its egg-info."""
    if not read(folder, "PKG-INFO"):
        return None
    places = [folder, *glob.glob(folder + "/*.egg-info"), *glob.glob(folder + "/*/*.egg-info")]
    records = [importlib.metadata.PathDistribution(pathlib.Path(each)) for each in places]
    about = records[0].metadata
    requires = next((each.requires for each in records if each.requires), [])
    return Metadata(
        fold(about["Name"]), about["Version"], requires, about.get_all("Provides-Extra") or []
    )


def describe(folder: str) -> Optional[Metadata]:
    """None if only its backend can tell."""
    project = read_toml(folder, "pyproject.toml").get("project")
    if project and not {"version", "dependencies", "optional-dependencies"} & set(
        project.get("dynamic", [])
    ):
        more = project.get("optional-dependencies", {})
        return with_extras(
            project["name"], project.get("version", "0"), project.get("dependencies", []), more
        )
    setup = read_setup(folder)
    if (
        project
        or not setup
        or None in setup
        or read(folder, "setup.cfg")
        or read(folder, "PKG-INFO")
    ):
        return from_sdist(folder)
    name, version = setup.get("name"), setup.get("version", "0.0.0")
    plain, more = setup.get("install_requires", []), setup.get("extras_require", {})
    is_written = (
        isinstance(name, str)
        and isinstance(version, str)
        and isinstance(plain, list)
        and isinstance(more, dict)
        and all(re.fullmatch(r"[\w.-]+", key) and isinstance(more[key], list) for key in more)
    )
    return with_extras(str(name), version, plain, more) if is_written else None


def find_imports(folder: str, path: str, seen: Set[str]) -> Set[str]:
    """The packages that a file imports, itself or through the source's own modules, whose paths go
    into @seen."""
    seen.add(path)
    modules = []
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Import):
            modules += [(folder, each.name) for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            top = os.path.dirname(path) if node.level else folder
            inner = [f"{node.module or ''}.{each.name}".strip(".") for each in node.names]
            modules += [(top, each) for each in [node.module or "", *inner]]
    imported = set()
    for top, module in modules:
        stem = os.path.join(top, *module.split("."))
        own = [each for each in (stem + ".py", stem + "/__init__.py") if os.path.isfile(each)]
        if top == folder and not own:
            imported.add(fold(module.partition(".")[0]))
        for each in set(own) - seen:
            imported |= find_imports(folder, each, seen)
    return imported


def list_declared(folder: str, more: List[Any]) -> List[str]:
    manifest = read_toml(folder, "pyproject.toml")
    system = manifest.get("build-system", {})
    declared = list(system.get("requires", ["setuptools>=40.8.0"]))
    early = (read_setup(folder) or {}).get("setup_requires")
    declared += early if isinstance(early, list) else []
    hatch = manifest.get("tool", {}).get("hatch", {}).get("build", {})
    for table in (hatch, hatch.get("targets", {}).get("wheel", {})):
        for hook in table.get("hooks", {}).values():
            declared += hook.get("dependencies", [])
    return declared + [each if isinstance(each, str) else each["requirement"] for each in more]


def find_tools(folder: str, more: List[Any], installed: Set[str]) -> Tools:
    """@more are uv's extra-build-dependencies for it. A build gets the image's torch if it
    speaks of torch at all, and whatever else of the image it imports and does not declare."""
    system = read_toml(folder, "pyproject.toml").get("build-system", {})
    backend = system.get("build-backend", "setuptools").partition(":")[0]
    seen: Set[str] = set()
    imported = find_imports(folder, os.path.join(folder, "setup.py"), seen)
    for place in system.get("backend-path", []):
        top = os.path.join(folder, place)
        imported |= find_imports(top, os.path.join(top, *backend.split(".")) + ".py", seen)
    declared = {line: fold(Requirement(line).name) for line in list_declared(folder, more)}
    texts = [read(folder, each) for each in [*seen, "CMakeLists.txt", "meson.build"]]

    borrowed = imported - set(declared.values()) - (USUAL_TOOLS - {"numpy"}) - {"pip"}
    borrowed |= {
        declared[each["requirement"]]
        for each in more
        if isinstance(each, dict) and each.get("match-runtime")
    }
    if "torch" in declared.values() or any("torch" in text.lower() for text in texts):
        borrowed.add("torch")
    borrowed &= installed
    useful = (imported & USUAL_TOOLS) | set(LATE_TOOLS.get(backend.partition(".")[0], []))
    useful |= {"ninja", "setuptools"} if "torch" in borrowed else set()
    needed = [line for line, name in declared.items() if name not in borrowed]
    return Tools(needed, sorted(useful - borrowed), sorted(borrowed))
