"""Turns what uv, pixi or conda-lock would install into pins. The project itself is left out."""

import json
import os
import re
from typing import Any, Dict, List, Set
from urllib.parse import parse_qsl, quote

from pip._vendor.packaging.markers import Marker
from pip._vendor.packaging.requirements import Requirement
from project_fetch import (
    DIRECT,
    INDEXED,
    SOURCE,
    Pin,
    fold,
    read,
    read_toml,
    refuse,
    with_fragment,
)
from wheels_tags import choose_wheel, file_name


def locate(path: str, folder: str) -> str:
    """A pin's file for a path that starts at the project's folder."""
    inner = os.path.relpath(os.path.join(folder, re.sub("^file://", "", path)))
    if inner.startswith(".."):
        refuse(f"{path} is not in the workspace.")
    return "./" + quote(inner)


def pin_file(call: str, name: str, version: str, file: Dict[str, Any], folder: str) -> Pin:
    if "url" not in file or file["url"].startswith("file:"):
        place = locate(file.get("path") or file["url"], folder)
        return Pin(SOURCE if call == SOURCE else DIRECT, name, version, "-", place)
    url = with_fragment(file["url"].partition("#")[0], subdirectory=file.get("subdirectory"))
    return Pin(call, name, version, file.get("hashes", {}).get("sha256", "-"), url)


def pin_package(package: Dict[str, Any], folder: str, from_source: bool) -> Pin:
    name, version = fold(package["name"]), package.get("version", "0")
    if "vcs" in package:
        vcs = package["vcs"]
        url = f"git+{vcs.get('url')}@{vcs['commit-id']}"
        return Pin(
            SOURCE, name, version, "-", with_fragment(url, subdirectory=vcs.get("subdirectory"))
        )
    if "directory" in package:
        parts = [package["directory"]["path"], package["directory"].get("subdirectory", "")]
        return Pin(SOURCE, name, version, "-", locate(os.path.join(*parts), folder))
    if "archive" in package:
        archive = package["archive"]
        is_wheel = file_name(archive.get("url") or archive["path"]).endswith(".whl")
        return pin_file(DIRECT if is_wheel else SOURCE, name, version, archive, folder)
    wheel = choose_wheel(package)
    if wheel and not (from_source and "sdist" in package):
        return pin_file(INDEXED, name, version, wheel, folder)
    if "sdist" not in package:
        refuse(f"The lock has no wheel of {name} {version} for this Python and platform.")
    return pin_file(SOURCE, name, version, package["sdist"], folder)


def find_package(packages: List[Dict[str, Any]], selected: Dict[str, Any]) -> Dict[str, Any]:
    """uv names the package and its version. Only its marker tells one from another index's."""
    found = [each for each in packages if fold(each["name"]) == selected["name"]]
    if len(found) > 1:
        found = [each for each in found if each.get("version") == selected.get("version")] or found
    if len(found) > 1:
        found = [each for each in found if Marker(each.get("marker", "os_name != ''")).evaluate()]
    return found[0]


def refuse_if_stale(folder: str, file: str) -> None:
    """A pylock.toml does not say what it was made from. So it must have what the project needs."""
    manifest = read_toml(folder, "pyproject.toml")
    overrides = manifest.get("tool", {}).get("uv", {}).get("override-dependencies", [])
    overridden = {fold(Requirement(line).name) for line in overrides}
    packages = read_toml(folder, "pylock.imgctl.toml").get("packages", [])
    for wanted in map(Requirement, manifest.get("project", {}).get("dependencies", [])):
        name = fold(wanted.name)
        if name in overridden or (wanted.marker and not wanted.marker.evaluate({"extra": ""})):
            continue
        versions = [each.get("version") for each in packages if fold(each["name"]) == name]
        if not any(not each or wanted.specifier.contains(each, True) for each in versions):
            refuse(f"{file} is stale: it lacks the {wanted} of pyproject.toml. Export it anew.")


def from_pylock(scratch: str, folder: str, from_source: Set[str]) -> List[Pin]:
    packages = read_toml(folder, "pylock.imgctl.toml").get("packages", [])
    settings = read_toml(folder, "pyproject.toml").get("tool", {}).get("uv", {})
    from_source = from_source | set(map(fold, settings.get("no-binary-package", [])))
    return [
        pin_package(find_package(packages, each), folder, each["name"] in from_source)
        for each in json.loads(read(scratch, "selected.json") or "{}").get("changes", [])
    ]


def pin_listed(name: str, version: str, digest: str, url: str, folder: str) -> Pin:
    """pixi writes git+URL?rev=...#COMMIT, and conda-lock git+URL@COMMIT."""
    if url.startswith("git+"):
        location, _, fragment = url.partition("#")
        location, _, query = location.partition("?")
        inner = dict(parse_qsl(query) + parse_qsl(fragment)).get("subdirectory")
        commit = "@" + fragment if re.fullmatch("[0-9a-f]+", fragment) else ""
        return Pin(SOURCE, name, version, "-", with_fragment(location + commit, subdirectory=inner))
    call = DIRECT if url.startswith("direct+") else INDEXED
    url = re.sub(r"^direct\+", "", url)
    file = {"url" if "://" in url else "path": url, "hashes": {"sha256": digest}}
    return pin_file(
        call if file_name(url).endswith(".whl") else SOURCE, name, version, file, folder
    )


def read_project(scratch: str, folder: str, from_source: Set[str]) -> List[Pin]:
    rows = [line.split("\t") for line in read(scratch, "listed.tsv").splitlines()]
    pins = [pin_listed(fold(row[0]), row[1], row[2], row[3], folder) for row in rows]
    pins += from_pylock(scratch, folder, from_source)
    return [pin for pin in pins if pin.file != locate(".", folder)]
