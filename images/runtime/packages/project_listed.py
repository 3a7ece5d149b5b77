"""Finds the source of each line of an entry's `compile`."""

import os
import re
from typing import List, NamedTuple, Optional
from urllib.parse import quote

from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
from pip_versions import keep_allowed
from project_fetch import SOURCE, Pin, connect, fold, fragment_of, list_files, refuse, with_fragment


class Line(NamedTuple):
    name: str  # Empty for a folder or a URL that is not named.
    extras: str  # With their brackets.
    place: Optional[str]
    requirement: Optional[Requirement]


def read_line(text: str) -> Optional[Line]:
    """None if its marker leaves it out."""
    unnamed = re.fullmatch(r"(\./.*?|[\w+]+://\S+?)(\[[\w,. -]*\])?", text)
    if unnamed:
        place = unnamed.group(1)
        if place.startswith("./"):
            place = "./" + quote(os.path.normpath(place))
        return Line(fold(fragment_of(place).get("egg", "")), unnamed.group(2) or "", place, None)
    try:
        wanted = Requirement(text)
    except InvalidRequirement as error:
        refuse(f"compile: {error}")
    if wanted.marker and not wanted.marker.evaluate():
        return None
    extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
    return Line(fold(wanted.name), extras, wanted.url, wanted)


def pin_git(name: str, place: str, held: List[Pin]) -> Pin:
    """The pin says what was asked for, so that a branch stays at its commit until an update."""
    location = place.partition("#")[0]
    parts = re.fullmatch(r"(git\+\w+://[^/]*/[^@]*)(?:@(.+))?", location)
    if not parts:
        refuse(f"compile: {location} is no URL of a git repository.")
    revision = parts.group(2) or "HEAD"
    inner = fragment_of(place).get("subdirectory")
    asked = None if re.fullmatch("[0-9a-f]{40}", revision) else revision
    file = with_fragment(f"{parts.group(1)}@{revision}", asked=asked, subdirectory=inner)
    for pin in held if asked else []:
        if pin.file.startswith(parts.group(1) + "@") and fragment_of(pin.file) == fragment_of(file):
            file = pin.file
    return Pin(SOURCE, name, "0", "-", file)


def pin_from_index(name: str, wanted: Requirement, locked: Optional[Pin], held: List[Pin]) -> Pin:
    if (
        locked
        and not wanted.specifier.contains(locked.version, prereleases=True)
        and locked.version != "0"
    ):
        refuse(f"compile: {wanted} is asked for, but the project has locked {locked.version}.")
    if locked and locked.call == SOURCE:
        return locked
    specifier = Requirement(f"{name}=={locked.version}").specifier if locked else wanted.specifier
    for pin in held:
        if (
            pin.name == name
            and "/" not in pin.file
            and specifier.contains(pin.version, prereleases=True)
        ):
            return pin
    is_exact = any(each.operator.startswith("==") for each in specifier)
    files = list_files(name)
    # Another index may have a stranger's package under that name.
    if locked and not any(each.link.hash == locked.hash for each in files):
        refuse(
            f"compile: the lock has no source of {name}, and `pip_index` is not where it is from."
        )
    sdists = [each for each in files if not each.link.is_wheel]
    offered = {str(each.version): each for each in sdists if is_exact or not each.link.is_yanked}
    suited = [offered[str(version)] for version in specifier.filter(list(offered))]
    if not suited:
        refuse(f"compile: no index has a source package of {name}{specifier}.")
    session, finder = connect()
    suited = suited if locked else keep_allowed(session, finder, name, suited)
    if not suited:
        refuse(f"compile: each source of {name}{specifier} is within the `cooldown`, or malicious.")
    best = max(suited, key=lambda each: each.version)
    digest = best.link.hash if best.link.hash_name == "sha256" else "-"
    return Pin(SOURCE, name, str(best.version), digest, str(best.link.filename))


def pin_line(line: Line, locked: Optional[Pin], held: List[Pin]) -> Pin:
    """@locked is what the project file has of that name, and @held what should stay as it was."""
    name = line.name or "unnamed"
    if line.place is None:
        assert line.requirement
        return pin_from_index(name, line.requirement, locked, held)
    if line.place.startswith("git+"):
        return pin_git(name, line.place, held)
    about = fragment_of(line.place)
    file = with_fragment(line.place.partition("#")[0], subdirectory=about.get("subdirectory"))
    earlier = next((pin.hash for pin in held if pin.file == file), "-")
    return Pin(SOURCE, name, "0", about.get("sha256", earlier), file)
