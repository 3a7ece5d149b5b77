"""Asks pip's indexes which versions they have, and which of those may be taken.

    pip_versions.py SCRATCH OPTION...

The file `question` in SCRATCH has aims with the sign least or next. It writes `answer` there, with
the name of each and the version that it comes to. The options are pip's.
"""

import calendar
import functools
import importlib
import os
import re
import sys
from typing import Any, Dict, FrozenSet, List, Optional, Tuple

from pip._internal.commands import create_command
from pip._vendor.packaging.specifiers import SpecifierSet
from pip._vendor.packaging.version import InvalidVersion, Version

GIVEN = os.path.dirname(__file__)
JSON = "application/vnd.pypi.simple.v1+json"


def read_rows(*path: str) -> List[List[str]]:
    with open(os.path.join(*path), encoding="utf-8") as file:
        return [line.split() for line in file if line.strip()]


def write_answer(scratch: str, lines: List[str]) -> None:
    with open(os.path.join(scratch, "answer"), "w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)


def open_finder(words: List[str]) -> Tuple[Any, Any]:
    """pip's session and its finder, as `pip download` has them with those options."""
    command: Any = create_command("download")
    options, _ = command.parse_args([*words, "--no-cache-dir"])
    session = command._build_session(options)
    finder = command._build_package_finder(options=options, session=session)
    reader = importlib.import_module("pip._internal.req.req_file")
    for path in options.requirements:
        list(reader.parse_requirements(path, session=session, finder=finder, options=options))
    return session, finder


@functools.lru_cache(maxsize=None)
def cutoff() -> Optional[int]:
    """What was published later is too young."""
    has_one = os.path.exists(os.path.join(GIVEN, "cooldown"))
    return int(read_rows(GIVEN, "cooldown")[0][0]) if has_one else None


@functools.lru_cache(maxsize=None)
def spared() -> FrozenSet[Tuple[str, ...]]:
    return frozenset(tuple(row[1:]) for row in read_rows(GIVEN, "spared.tsv") if row[0] == "pip")


def is_young(time: Any) -> bool:
    """@time is in UTC, as an index or a pylock.toml has it; or None."""
    limit = cutoff()
    numbers = [int(each) for each in re.findall(r"\d+", str(time))[:6]]
    return limit is not None and len(numbers) == 6 and calendar.timegm(tuple(numbers)) > limit


def is_same(one: str, other: str) -> bool:
    try:
        return bool(Version(Version(one).public) == Version(Version(other).public))
    except InvalidVersion:
        return one == other


def is_spared(name: str, version: str, digest: Optional[str]) -> bool:
    """With no @digest, any locked file of that version counts."""
    return any(
        row[0] == name
        and (row[1] == "*" or is_same(row[1], version))
        and (len(row) == 2 or digest in (None, row[2]))
        for row in spared()
    )


@functools.lru_cache(maxsize=None)
def bans() -> Dict[str, str]:
    """A name -> the specifiers that its malicious versions do not meet."""
    found: Dict[str, List[str]] = {}
    has_some = os.path.exists(os.path.join(GIVEN, "not-malicious.txt"))
    for name, specifier in read_rows(GIVEN, "not-malicious.txt") if has_some else []:
        found.setdefault(name, []).append(specifier)
    return {name: ",".join(specifiers) for name, specifiers in found.items()}


def is_malicious(name: str, version: Any) -> bool:
    return name in bans() and not SpecifierSet(bans()[name]).contains(version, prereleases=True)


def read_times(session: Any, finder: Any, name: str) -> Dict[str, Any]:
    """A file's name -> when it was uploaded. Only the JSON form of an index says."""
    times = {}
    for url in finder.search_scope.get_index_urls_locations(name):
        page = session.get(url, headers={"Accept": f"{JSON}, text/html; q=0.1"})
        if page.status_code == 429 or page.status_code >= 500:
            page.raise_for_status()
        if page.ok and page.headers.get("Content-Type", "").startswith(JSON):
            times.update(
                {each["filename"]: each.get("upload-time") for each in page.json()["files"]}
            )
    return times


def keep_allowed(session: Any, finder: Any, name: str, files: List[Any]) -> List[Any]:
    """Those of pip's candidates for @name that are neither malicious nor within the cooldown.
    pip.sh reads what this prints."""
    times = read_times(session, finder, name) if files and cutoff() else {}
    allowed, reasons = [], {}
    for each in files:
        version = str(each.version)
        if is_malicious(name, each.version):
            reasons[version] = "malicious"
        elif is_young(times.get(each.link.filename)) and not is_spared(
            name, version, each.link.hash
        ):
            reasons[version] = "too-young"
        else:
            allowed.append(each)
    for version in sorted(set(reasons) - {str(each.version) for each in allowed}):
        print(f"Ruled out as {reasons[version]}: {name} {version}", file=sys.stderr)
    return allowed


def find_least(finder: Any, name: str, sign: str, floor: str) -> List[str]:
    least = Version(floor)
    files = [each for each in finder.find_all_candidates(name) if not each.link.is_yanked]
    versions = [Version(each.version.public) for each in files]
    versions = [each for each in versions if not is_malicious(name, each)]
    later = [each for each in versions if each > Version(least.public) and not each.is_prerelease]
    later += [each for each in versions if sign == "least" and each == Version(least.public)]
    return [f"{name} {min(later)}"] if later else []


def main(scratch: str, *words: str) -> None:
    _, finder = open_finder(list(words))
    rows = read_rows(scratch, "question")
    write_answer(scratch, [line for row in rows for line in find_least(finder, *row)])


if __name__ == "__main__":
    main(*sys.argv[1:])
